import { randomUUID } from 'node:crypto';

import * as api from './api.js';
import { isOutOfQuota, launcherFailure, mayBeDrain, messageOf, runFailure } from './errors.js';
import { offerLogin, offerNewLogin, resetDeviceAuthCooldown } from './login.js';
import { getActiveProvider, refreshHops, switchedProvider } from './providers.js';
import { Reply } from './reply.js';
import { Reporter } from './reporter.js';
import { asHistory, currentTokens, factsSection, withAttachments } from './request.js';
import { trackRun } from './usage.js';
import { awaitQuota, outlastDrain } from './waits.js';
import { currentWork, noteReportedWork, taskOf, withNamedWork } from './work.js';

/** @import { Character, Context, Dashboard, Hooks, Memory, Result, RunRequest } from './types.js' */

const HISTORY_LENGTH = 20;

let callsBegun = 0;

/**
 * @param {Character} character The one that the launcher's config file holds.
 * @param {Memory | null} [memory]
 * @param {unknown} [_mcpClients] Unused: the launcher starts the character's MCP servers itself.
 * @param {Hooks} [hooks]
 */
export function createAgent(character, memory, _mcpClients, hooks = {}) {
  const agent = { character, memory, hooks, tasksOutOfQuota: new Set() };
  return {
    /**
     * Takes one message to its reply. Calls may overlap.
     * @param {string} message
     * @param {Context | null} [context]
     * @param {Dashboard | null} [dashboard]
     * @param {((text: string) => unknown) | null} [onProgress]
     * @returns {Promise<Reply>}
     */
    async process(message, context, dashboard, onProgress) {
      const reporter = new Reporter({ dashboard, onProgress, onLog: hooks.onLog });
      const call = new Call(agent, context ?? {}, reporter);
      let reply;
      try {
        reply = await call.answer(message);
      } catch (cause) {
        const error = launcherFailure(cause, call.firstHop());
        reporter.log('error', error.message);
        throw error;
      } finally {
        await reporter.close();
      }
      noteReportedWork(reporter.about, reply.text);
      return reply;
    },
  };
}

/** One call of `process`. It is one run, unless it has to wait for a login, a quota or the next launcher. */
class Call {
  /** Kept until its result comes, so that a request which is sent again starts no second run. */
  #runId;
  /** Set once a run has done work that no task carries over, so that another would repeat it. */
  #wouldRepeat = false;

  /**
   * @param {{character: Character, memory?: Memory | null, hooks: Hooks, tasksOutOfQuota: Set<string>}} agent
   * @param {Context} context
   * @param {Reporter} reporter
   */
  constructor({ character, memory, hooks, tasksOutOfQuota }, context, reporter) {
    this.character = character;
    this.memory = memory;
    this.hooks = hooks;
    this.tasksOutOfQuota = tasksOutOfQuota;
    this.context = context;
    this.reporter = reporter;
    this.#runId = context.run?.runId || randomUUID();
  }

  firstHop() {
    return this.context.run?.provider || getActiveProvider(this.character);
  }

  /** @param {string} message */
  async answer(message) {
    const reply = new Reply(await this.#runToTheEnd(await this.#request(message)));
    const { threadId, userId } = this.context;
    await this.#tolerate('saving to memory', async () => {
      if (!threadId) return;
      await this.memory?.saveMessage(threadId, 'user', message, userId);
      await this.memory?.saveMessage(threadId, 'assistant', reply.text);
    });
    return reply;
  }

  /**
   * @param {string} message
   * @returns {Promise<RunRequest>}
   */
  async #request(message) {
    const { threadId, userId, attachments, sessionId, run } = this.context;
    const work = withNamedWork(await this.#workAfterHook(), run);
    this.reporter.about = { repo: work.repo, issueNumber: work.issueNumber };

    const [conversation, facts] = await Promise.all([
      this.#tolerate('reading the conversation', async () => (threadId ? this.memory?.getConversation(threadId, HISTORY_LENGTH) : [])),
      this.#tolerate('reading facts', async () => (userId ? this.memory?.getFacts(userId) : [])),
      this.#refreshHops(),
    ]);
    return {
      prompt: withAttachments(message, attachments),
      appendSystemPrompt: factsSection(facts ?? []),
      history: asHistory(conversation ?? []),
      resume: sessionId || undefined,
      task: taskOf(this.character, work),
      ...work,
    };
  }

  /** The hook may name the work, but while it is awaited an overlapping call may name its own. */
  async #workAfterHook() {
    const call = ++callsBegun;
    const hook = this.#beforeRun();
    const atStart = currentWork();
    await hook;
    return this.hooks.beforeRun && call === callsBegun && !atStart.repo ? currentWork() : atStart;
  }

  async #refreshHops() {
    const lapsed = await this.#tolerate('ending the saved choice of provider', () => refreshHops(this.character));
    if (lapsed) this.reporter.log('warn', `${lapsed} is no longer in the chain, so the choice of it has lapsed`);
  }

  /**
   * Runs until a run completes or stops, or fails in a way that the call does not wait out.
   * @param {RunRequest} request
   */
  async #runToTheEnd(request) {
    // A caller hears once that its task is out of quota. If it asks again, it may never ask a third time.
    const askedAgain = this.tasksOutOfQuota.delete(request.task ?? '');
    const waitsForQuota = this.context.waitForQuota ?? askedAgain;
    for (;;) {
      if (knowsFirstHop(request)) this.reporter.using(this.firstHop());
      try {
        const result = await this.#runWithLogin(request);
        if (result.event.outcome === 'completed' || result.event.outcome === 'stopped') return result;
        throw runFailure(result);
      } catch (error) {
        if (!(await this.#waitOut(error, waitsForQuota))) {
          if (request.task && isOutOfQuota(error)) this.tasksOutOfQuota.add(request.task);
          throw error;
        }
      }
      await this.#afterWait();
    }
  }

  /**
   * @param {unknown} error
   * @param {boolean} waitsForQuota
   * @returns {Promise<boolean>} Whether to run again.
   */
  async #waitOut(error, waitsForQuota) {
    const announce = () => this.reporter.warnOnce('I am restarting. If no answer follows, please ask again.');
    if (mayBeDrain(error) && (await outlastDrain(announce))) {
      resetDeviceAuthCooldown(); // a login that the drain aborted is no failed one
      return !this.#wouldRepeat;
    }
    if (!waitsForQuota || !isOutOfQuota(error) || this.#wouldRepeat) return false;
    const when = error.retryAt ? `at ${new Date(error.retryAt).toUTCString()}` : 'once one is back';
    this.reporter.warnOnce(`Every provider is out for now. I will go on ${when}.`);
    await awaitQuota(this.character, error.retryAt);
    return true;
  }

  /**
   * Waits for a login only when no other hop can serve: known beforehand, or shown by a run.
   * @param {RunRequest} request
   */
  async #runWithLogin(request) {
    let login = await offerLogin(this.character, this.reporter);
    let first;
    if (!login || login.othersMayServe) {
      first = await this.#run(request);
      login ??= await offerNewLogin(this.character, this.reporter, first.event);
      if (!login || !lackedLogin(first) || this.#wouldRepeat) return first;
    }
    await login.wait(first);
    await this.#afterWait();
    return this.#run(request);
  }

  /** @param {RunRequest} request */
  async #run(request) {
    const result = await this.#runOnChosenHop({ ...request, env: { ...currentTokens(), ...request.env } });
    this.#runId = randomUUID();
    this.#wouldRepeat ||= result.event.turns > 0 && !request.task;
    trackRun(result.event);
    this.reporter.ended(result);
    return result;
  }

  /**
   * Sends the saved choice of hop, but never to take a session from its CLI, or a model from its vendor.
   * @param {RunRequest} request
   */
  async #runOnChosenHop(request) {
    const run = (/** @type {RunRequest} */ sent) => api.run({ ...sent, runId: this.#runId }, (event) => this.reporter.live(event));
    const provider = switchedProvider(this.character);
    if (!provider || request.provider || request.resume) return run(request);
    try {
      return await run({ ...request, provider });
    } catch (error) {
      // Only the launcher knows whose model it is. A request that it refuses starts no run.
      if (request.model && error instanceof api.RefusedError && error.status === 400) return run(request);
      throw error;
    }
  }

  /** Meanwhile the token may have expired, and the config changed. */
  async #afterWait() {
    await this.#beforeRun();
    await this.#refreshHops();
  }

  #beforeRun() {
    return this.#tolerate('beforeRun', async () => this.hooks.beforeRun?.());
  }

  /**
   * A side job that fails is logged. It costs neither the run nor its reply.
   * @template T
   * @param {string} what
   * @param {() => Promise<T>} job
   */
  async #tolerate(what, job) {
    try {
      return await job();
    } catch (error) {
      this.reporter.log('warn', `${what} failed: ${messageOf(error)}`);
      return undefined;
    }
  }
}

/**
 * With a session or a model and no provider, only the run itself will tell which hop goes first.
 * @param {RunRequest} request
 */
function knowsFirstHop({ provider, resume, model }) {
  return Boolean(provider) || (!resume && !model);
}

/**
 * Whether the chain ran out with a logged-out hop in it.
 * @param {Result} result
 */
function lackedLogin({ event }) {
  const passedOver = event.hops.some((hop) => hop.reason === 'no_credential' || hop.reason === 'auth');
  return event.outcome === 'failed' && event.reason !== 'refusal' && passedOver;
}
