// This process's running totals, for the runtime's dashboard. The prices are the launcher's.

/** @import { UsageEvent } from './types.js' */

const totals = { totalInputTokens: 0, totalOutputTokens: 0, totalCostUsd: 0, calls: 0, startedAt: new Date().toISOString() };

/** @type {Map<string, {inputTokens: number, outputTokens: number, costUsd: number, calls: number}>} */
const byModel = new Map();

/** @param {UsageEvent} event */
export function trackRun(event) {
  totals.calls++;
  totals.totalInputTokens += event.inputTokens;
  totals.totalOutputTokens += event.outputTokens;
  totals.totalCostUsd += event.costUsd;
  const counted = new Set();
  for (const row of event.hops.flatMap((hop) => hop.usage)) {
    const sum = byModel.get(row.model);
    byModel.set(row.model, {
      inputTokens: row.inputTokens + (sum?.inputTokens ?? 0),
      outputTokens: row.outputTokens + (sum?.outputTokens ?? 0),
      costUsd: row.costUsd + (sum?.costUsd ?? 0),
      calls: (counted.has(row.model) ? 0 : 1) + (sum?.calls ?? 0),
    });
    counted.add(row.model);
  }
}

/** Totals since the process started. A call is a run, failed ones included. */
export function getUsageStats() {
  return { ...totals, byModel: Object.fromEntries(byModel), avgCostPerCall: totals.totalCostUsd / (totals.calls || 1) };
}

export function getUsageSummary() {
  return `${totals.calls} runs, ${totals.totalInputTokens} tokens in, ${totals.totalOutputTokens} out, $${totals.totalCostUsd.toFixed(4)}`;
}
