import * as api from './api.js';
import { launcherFailure, messageOf, runFailure } from './errors.js';
import { offerLogin, offerNewLogin } from './login.js';
import { getActiveProvider, switchedProvider } from './providers.js';
import { Reply } from './reply.js';
import { Reporter } from './reporter.js';
import { asHistory, currentTokens, currentWork, factsSection, withAttachments } from './request.js';
import { trackRun } from './usage.js';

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
  return {
    /**
     * Makes one run. Calls may overlap.
     * @param {string} message
     * @param {Context | null} [context]
     * @param {Dashboard | null} [dashboard]
     * @param {((text: string) => unknown) | null} [onProgress]
     * @returns {Promise<Reply>}
     */
    async process(message, context, dashboard, onProgress) {
      const provider = context?.run?.provider || getActiveProvider(character);
      const reporter = new Reporter({ dashboard, onProgress, onLog: hooks.onLog });
      reporter.using(provider);
      try {
        return await new Call(character, memory, hooks, context ?? {}, reporter).answer(message);
      } catch (cause) {
        const error = launcherFailure(cause, provider);
        reporter.log('error', error.message);
        throw error;
      } finally {
        await reporter.close();
      }
    },
  };
}

/** One call of `process`. */
class Call {
  /**
   * @param {Character} character
   * @param {Memory | null | undefined} memory
   * @param {Hooks} hooks
   * @param {Context} context
   * @param {Reporter} reporter
   */
  constructor(character, memory, hooks, context, reporter) {
    this.character = character;
    this.memory = memory;
    this.hooks = hooks;
    this.context = context;
    this.reporter = reporter;
  }

  /** @param {string} message */
  async answer(message) {
    const result = await this.#runWithLogin(await this.#request(message));
    if (result.event.outcome !== 'completed' && result.event.outcome !== 'stopped') throw runFailure(result);

    const reply = new Reply(result);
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
    const provider = switchedProvider(this.character);
    const work = { ...(await this.#workAfterHook()), ...run };
    this.reporter.about = { repo: work.repo, issueNumber: work.issueNumber };

    const [conversation, facts] = await Promise.all([
      this.#tolerate('reading the conversation', async () => (threadId ? this.memory?.getConversation(threadId, HISTORY_LENGTH) : [])),
      this.#tolerate('reading facts', async () => (userId ? this.memory?.getFacts(userId) : [])),
    ]);
    return {
      prompt: withAttachments(message, attachments),
      appendSystemPrompt: factsSection(facts ?? []),
      history: asHistory(conversation ?? []),
      resume: sessionId || undefined,
      provider,
      ...work,
    };
  }

  /** The hook may name the work, but while it is awaited an overlapping call may name its own. */
  async #workAfterHook() {
    const call = ++callsBegun;
    const hook = this.#beforeRun();
    const atStart = currentWork(this.character);
    await hook;
    return this.hooks.beforeRun && call === callsBegun && !atStart.repo ? currentWork(this.character) : atStart;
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
      if (!login || !canRunAgain(request, first)) return first;
    }
    await login.wait(first);
    await this.#beforeRun();
    return this.#run(first ? { ...request, runId: undefined } : request);
  }

  /** @param {RunRequest} request */
  async #run(request) {
    const result = await api.run({ ...request, env: { ...currentTokens(), ...request.env } }, (event) => this.reporter.live(event));
    trackRun(result.event);
    this.reporter.ended(result);
    return result;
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
 * Whether the chain ran out with a logged-out hop in it, and a second run would
 * repeat nothing: no model answered, or the task carries the work over.
 * @param {RunRequest} request
 * @param {Result} result
 */
function canRunAgain(request, { event }) {
  const passedOver = event.hops.some((hop) => hop.reason === 'no_credential' || hop.reason === 'auth');
  return event.outcome === 'failed' && event.reason !== 'refusal' && passedOver && (event.turns === 0 || Boolean(request.task));
}
