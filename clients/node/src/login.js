// Codex's device login. The launcher runs it; this side posts the code and waits.

import { setTimeout as sleep } from 'node:timers/promises';

import { call } from './api.js';
import { AgentProviderError, messageOf } from './errors.js';
import { getConfiguredProviders, getProviderStatuses, hopConfig, providerOf, sameName } from './providers.js';
import { timing } from './timing.js';

/** @import { Character, ProviderStatus, Result, UsageEvent } from './types.js' */
/** @import { Reporter } from './reporter.js' */

const LOGGED_OUT = ['auth_required', 'auth_in_progress'];
/** Only a run probes a cooldown, so a call that waited instead would never see it end early. */
const MAY_SERVE = ['ready', 'authenticated', 'unknown', 'cooldown'];

/** @type {Login | undefined} Shared by all calls. */
let current;
let blockedUntil = 0;
/** An abort must reach the launcher before the next start does. */
let lastAbort = Promise.resolve();

class Login {
  #stop = new AbortController();
  #path;

  /** @param {string} hop */
  constructor(hop) {
    this.hop = hop;
    this.#path = `/v1/providers/${encodeURIComponent(hop)}/login`;
    /** @type {Promise<{status: string, url?: string, code?: string}>} */
    this.started = lastAbort.then(() => call('POST', this.#path));
    /** Resolves with why the login failed, or with nothing. It never rejects. */
    this.ended = this.#watch()
      .catch(messageOf)
      .then((problem) => this.#finish(problem));
  }

  abort() {
    this.#stop.abort();
    this.#cancel();
  }

  #cancel() {
    lastAbort = this.started.then(() => call('DELETE', this.#path)).catch(() => {});
  }

  async #watch() {
    if ((await this.started).status === 'authenticated') return undefined;
    for (const deadline = performance.now() + timing.loginPatience; performance.now() < deadline; ) {
      await sleep(timing.loginPoll, undefined, { signal: this.#stop.signal, ref: false });
      /** @type {{providers: ProviderStatus[]} | undefined} */
      const answer = await call('GET', '/v1/providers').catch(() => undefined);
      const hop = answer?.providers.find(({ name }) => name === this.hop);
      if (hop && hop.status !== 'auth_in_progress') return hop.status === 'auth_required' ? hop.details || 'it was refused' : undefined;
    }
    this.#cancel();
    return 'nobody entered the code in time';
  }

  /** @param {string | undefined} problem */
  #finish(problem) {
    if (current === this) current = undefined;
    if (this.#stop.signal.aborted) return 'it was aborted';
    if (problem) blockedUntil = Date.now() + timing.loginBlock;
    return problem;
  }
}

/** @typedef {{othersMayServe: boolean, wait: (failed?: Result) => Promise<void>}} Offer A login whose code has been posted. */

/**
 * Starts or joins the login of a logged-out device-auth hop.
 * @param {Character} character
 * @param {Reporter} reporter
 * @returns {Promise<Offer | undefined>}
 */
export async function offerLogin(character, reporter) {
  if (!getConfiguredProviders(character).some((hop) => usesDeviceAuth(character, hop))) return undefined;
  const hops = await getProviderStatuses(character);
  const loggedOut = hops.find(({ name, status }) => LOGGED_OUT.includes(status) && usesDeviceAuth(character, name));
  if (!loggedOut) return undefined;

  const othersMayServe = hops.some(({ status }) => MAY_SERVE.includes(status));
  if (Date.now() < blockedUntil) {
    if (othersMayServe) return undefined;
    throw loginFailure(loggedOut.name, blockNotice(), `Codex is signed out. The next code is available in ${blockedMinutes()} min.`);
  }
  return offer(loggedOut.name, othersMayServe, reporter);
}

/**
 * Starts a login for a device-auth hop whose stored one a run has found dead.
 * The launcher leaves it alone if it works after all.
 * @param {Character} character
 * @param {Reporter} reporter
 * @param {UsageEvent} event
 */
export async function offerNewLogin(character, reporter, event) {
  const refused = event.hops.find(({ name, reason }) => reason === 'auth' && usesDeviceAuth(character, name));
  return refused && Date.now() >= blockedUntil ? offer(refused.name, false, reporter) : undefined;
}

/**
 * @param {string} hop
 * @param {boolean} othersMayServe
 * @param {Reporter} reporter
 * @returns {Promise<Offer>}
 */
async function offer(hop, othersMayServe, reporter) {
  const login = (current ??= new Login(hop));
  const shown = await login.started.catch((error) => reporter.log('warn', `Codex login did not start: ${messageOf(error)}`));
  if (shown?.code) reporter.progress(`To sign Codex in, enter the code ${shown.code} at ${shown.url}`);
  return {
    othersMayServe,
    async wait(failed) {
      const problem = await login.ended;
      if (problem) throw loginFailure(login.hop, problem, 'Codex is still signed out, so I could not do that.', failed);
      if (shown?.code) reporter.progress('Codex is signed in, so your request starts now.');
    },
  };
}

/**
 * @param {Character} character
 * @param {string} hop
 */
function usesDeviceAuth(character, hop) {
  const mode = hopConfig(character, hop)?.authMode ?? character.llm?.authMode ?? '';
  const asked = sameName(mode, 'device-auth') || /^(true|1)$/i.test(process.env.CODEX_DEVICE_AUTH ?? '');
  return asked && !sameName(mode, 'api-key') && providerOf(character, hop) === 'codex-cli';
}

/**
 * @param {string} provider
 * @param {string} problem
 * @param {string} userMessage
 * @param {Result} [failed] The run that came first. Callers look for its error and its reset.
 */
function loginFailure(provider, problem, userMessage, failed) {
  const message = [`${provider} is not logged in: ${problem}`, failed?.error].filter(Boolean).join('; ');
  return new AgentProviderError(message, { provider, userMessage, retryable: true, retryAt: failed?.retryAt, event: failed?.event });
}

function blockedMinutes() {
  return Math.ceil((blockedUntil - Date.now()) / 60_000);
}

function blockNotice() {
  return `a login failed, and the next can start in ${blockedMinutes()} min`;
}

/** Aborts this process's login, and says whether there was one. */
export function abortDeviceAuthFlow() {
  const login = current;
  current = undefined;
  login?.abort();
  return login !== undefined;
}

/** Lets a login start at once after one that failed. */
export function resetDeviceAuthCooldown() {
  blockedUntil = 0;
}

/**
 * The Codex hop's status for the heartbeat. It never rejects.
 * @param {Character} character
 * @returns {Promise<{status: string, details: string}>}
 */
export async function getCodexAuthenticationState(character) {
  try {
    const hop = (await getProviderStatuses(character)).find(({ name }) => providerOf(character, name) === 'codex-cli');
    if (!hop) return { status: 'unknown', details: 'the chain has no Codex hop' };
    if (hop.status === 'auth_required' && Date.now() < blockedUntil) return { status: 'cooldown', details: blockNotice() };
    return { status: hop.status, details: hop.details };
  } catch (error) {
    return { status: 'unknown', details: messageOf(error) };
  }
}
