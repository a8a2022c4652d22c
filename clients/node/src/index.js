export { createAgent } from './agent.js';
export { AgentProviderError } from './errors.js';
export { abortDeviceAuthFlow, getCodexAuthenticationState, resetDeviceAuthCooldown } from './login.js';
export {
  describeProviderState,
  getActiveProvider,
  getConfiguredProviders,
  getProviderStatuses,
  setActiveProvider,
} from './providers.js';
export { Reply } from './reply.js';
export { getUsageStats, getUsageSummary } from './usage.js';

/** @typedef {import('./types.js').Character} Character */
/** @typedef {import('./types.js').Context} Context */
/** @typedef {import('./types.js').Dashboard} Dashboard */
/** @typedef {import('./types.js').Hooks} Hooks */
/** @typedef {import('./types.js').Memory} Memory */
