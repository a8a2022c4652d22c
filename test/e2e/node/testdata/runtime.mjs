// A runtime in small: it uses the client as the chat and stream consumers do,
// and prints what they would have seen.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

import { createAgent, getCodexAuthenticationState, getUsageStats, setActiveProvider } from 'launcher-client';

const character = JSON.parse(readFileSync(process.env.CHARACTER_FILE, 'utf8'));
const threads = new Map();
const memory = {
  getConversation: async (thread) => threads.get(thread) ?? [],
  getFacts: async (user) => [`${user} prefers tabs`],
  saveMessage: async (thread, role, content) => threads.set(thread, [...(threads.get(thread) ?? []), { role, content }]),
};
let renewals = 0;
const agent = createAgent(character, memory, null, {
  beforeRun: async () => (process.env.GITHUB_PERSONAL_ACCESS_TOKEN = `renewed-${++renewals}`),
});

const seen = {};

async function call(name, message, { issue, ...context } = {}) {
  process.env.CONDUCTOR_REPO = issue ? 'acme/shop' : '';
  process.env.CONDUCTOR_ISSUE_NUMBER = issue ?? '';
  const note = (seen[name] = { progress: [], tools: [] });
  const dashboard = { addLog() {}, addToolCall: (tool, status) => note.tools.push(`${tool} ${status}`) };
  const onProgress = async (line) => {
    console.error(line);
    if (!line.startsWith('⏳')) note.progress.push(line);
  };
  try {
    const reply = await agent.process(message, { userId: 'ada', threadId: name, attachments: [], ...context }, dashboard, onProgress);
    Object.assign(note, { text: reply.trim(), event: reply.event });
    return reply;
  } catch (error) {
    Object.assign(note, { error: error.message, retryable: error.retryable, event: error.event });
    return error;
  }
}

const scenarios = {
  async work() {
    const { sessionId } = await call('fresh', 'Fix issue one.', { issue: 1 });
    await call('resumed', 'Address the review.', { issue: 1, sessionId });
    await call('fallback', 'Fix issue two.', { issue: 2 });

    const { retryable } = await call('quota', 'Fix issue three.', { issue: 3 });
    execFileSync('launcher', ['cooldown', 'clear']); // in place of the wait for the reset
    if (retryable) await call('retry', 'Fix issue three.', { issue: 3 });

    setActiveProvider(character, 'codex');
    await call('switched', 'Who are you?');
    setActiveProvider(character, 'claude');
    await Promise.all([call('left', 'Overlap left.', { issue: 4 }), call('right', 'Overlap right.', { issue: 5 })]);
  },

  async chat() {
    await call('first', 'Remember the number 12.', { threadId: 'chat' });
    await call('second', 'Which number?', { threadId: 'chat' });
  },

  async login() {
    await call('login', 'Say hello.');
    seen.login.status = (await getCodexAuthenticationState(character)).status;
  },
};

await scenarios[process.argv[2]]();
console.log(JSON.stringify({ seen, costUsd: getUsageStats().totalCostUsd }));
