/** @import { Result, UsageEvent } from './types.js' */

/** The agent's reply: a string that also has the run's figures. */
export class Reply extends String {
  /** @param {Result} result */
  constructor({ text, structured, event, warnings }) {
    // Chat services refuse an empty message.
    const said = text.trim() ? text : event.outcome === 'stopped' ? `Stopped: ${event.reason}.` : 'Done.';
    super(said);
    this.text = said;
    /** discord.js takes any object for message options, and sends this field. */
    this.content = said;
    /** The reply as a value, if the run had a replySchema. */
    this.structured = structured;
    this.sessionId = event.sessionId || undefined;
    this.outcome = event.outcome;
    this.reason = event.reason;
    this.warnings = warnings;
    this.model = event.model;
    this.costUsd = event.costUsd;
    this.turns = event.turns;
    this.durationMs = event.durationMs;
    /** The time spent in attempts, their tools included. */
    this.durationApiMs = event.hops.reduce((sum, hop) => sum + hop.durationMs, 0);
    this.inputTokens = event.inputTokens;
    this.outputTokens = event.outputTokens;
    this.cacheReadTokens = event.cacheReadTokens;
    this.cacheCreationTokens = event.cacheCreationTokens;
    this.usage = {
      input_tokens: event.inputTokens,
      output_tokens: event.outputTokens,
      cache_read_input_tokens: event.cacheReadTokens,
      cache_creation_input_tokens: event.cacheCreationTokens,
    };
    this.modelUsage = usageByModel(event);
    this.event = event;
  }
}

/** @typedef {{inputTokens: number, outputTokens: number, cacheReadInputTokens: number, cacheCreationInputTokens: number, costUSD: number}} ModelUsage */

/** @param {UsageEvent} event */
function usageByModel(event) {
  /** @type {Map<string, ModelUsage>} */
  const models = new Map();
  for (const row of event.hops.flatMap((hop) => hop.usage)) {
    const sum = models.get(row.model);
    models.set(row.model, {
      inputTokens: row.inputTokens + (sum?.inputTokens ?? 0),
      outputTokens: row.outputTokens + (sum?.outputTokens ?? 0),
      cacheReadInputTokens: row.cacheReadTokens + (sum?.cacheReadInputTokens ?? 0),
      cacheCreationInputTokens: row.cacheCreationTokens + (sum?.cacheCreationInputTokens ?? 0),
      costUSD: row.costUsd + (sum?.costUSD ?? 0),
    });
  }
  return Object.fromEntries(models);
}
