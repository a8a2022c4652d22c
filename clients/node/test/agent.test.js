import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AgentProviderError, createAgent, getUsageStats, getUsageSummary } from '../src/index.js';
import { timing } from '../src/timing.js';
import { attempt, gate, recorder, result, startLauncher, stream } from './launcher.js';

const character = { name: 'Dev-E', llm: { provider: 'claude-cli', fallbackProviders: ['codex-cli'] } };

function newMemory() {
  return {
    getConversation: async (/** @type {string} */ thread, /** @type {number} */ limit) => [
      { role: 'user', content: `${thread} ${limit}`, id: 1 },
      { role: 'system', content: 'not a turn' },
      { role: 'assistant', content: 'Hello.' },
    ],
    getFacts: async (/** @type {string} */ user) => [`${user} likes tea`],
    saveMessage: recorder(),
  };
}

test('a call carries memory, attachments and the session, and is remembered', async (t) => {
  const launcher = await startLauncher(t);
  const memory = newMemory();
  const attachments = [{ name: 'a.png', url: 'https://files.example/a.png', contentType: 'image/png', size: 2048 }];
  await createAgent(character, memory).process('Look.', { userId: 'u', threadId: 't', attachments, sessionId: 's', run: { round: 3 } });

  const { runId, ...sent } = launcher.runs()[0];
  assert.match(runId, /^[\da-f-]{36}$/);
  assert.deepEqual(sent, {
    prompt: 'Look.\n[Attachment: a.png (image/png, 2KB, URL: https://files.example/a.png)]',
    appendSystemPrompt: '## Known facts about this user\n- u likes tea',
    history: [
      { role: 'user', content: 't 20' },
      { role: 'assistant', content: 'Hello.' },
    ],
    resume: 's',
    round: 3,
    env: {},
  });
  assert.equal(launcher.requests[0].authorization, 'Bearer dummy-token');
  assert.deepEqual(memory.saveMessage.calls, [
    ['t', 'user', 'Look.', 'u'],
    ['t', 'assistant', 'Opened PR #7.'],
  ]);
});

test('the reply is a string to some callers and a record to others', async (t) => {
  await startLauncher(t, { 'POST /v1/runs': stream(result({}, { hops: [attempt('claude-tmux', 'crashed'), attempt('claude-cli')] })) });
  const reply = await createAgent(character).process('Go.');

  assert.equal(reply.trim().slice(0, 6), 'Opened');
  assert.equal(reply.match(/#(\d+)/)?.[1], '7');
  assert.equal(`${reply}`, reply.text);
  assert.equal(JSON.stringify({ content: reply }), '{"content":"Opened PR #7."}');
  assert.equal({ ...reply }.content, reply.text);
  assert.deepEqual([reply.sessionId, reply.costUsd, reply.turns, reply.durationApiMs], ['session-1', 0.25, 2, 1800]);
  assert.deepEqual([reply.provider, reply.model, reply.effort], ['claude-cli', 'claude-opus-5-5', 'high']);
  assert.equal(reply.usage.cache_read_input_tokens, 3000);
  assert.deepEqual(reply.modelUsage, {
    'claude-opus-5-5': { inputTokens: 200, outputTokens: 40, cacheReadInputTokens: 6000, cacheCreationInputTokens: 800, costUSD: 0.5 },
  });
});

test('a stopped run resolves with its session and none of its words, and no reply is empty', async (t) => {
  const stopped = result({ text: 'I may approve.', structured: { verdict: 'approve' } }, { outcome: 'stopped', reason: 'max_turns' });
  await startLauncher(t, { 'POST /v1/runs': [stream(stopped), stream(result({ text: ' ' }))] });
  const agent = createAgent(character);

  const reply = await agent.process('Go.');
  assert.deepEqual([reply.text, reply.sessionId, reply.outcome], ['Stopped: max_turns.', 'session-1', 'stopped']);
  assert.doesNotMatch(JSON.stringify({ ...reply }), /approve/);
  assert.equal((await agent.process('Go.')).text, 'Done.');
});

test('a failed run rejects, is not remembered, and keeps its details out of chat', async (t) => {
  const error = 'usage_limit_reached: claude-cli: quota: at host.internal';
  const failed = result({ text: '', error, retryable: true, retryAt: '2027-01-01T00:00:00Z' }, { outcome: 'failed', reason: 'quota', hops: [attempt('claude-cli', 'quota')] });
  await startLauncher(t, { 'POST /v1/runs': stream(failed) });
  const memory = newMemory();
  const onProgress = recorder();

  const call = createAgent(character, memory).process('Go.', { threadId: 't' }, null, onProgress);
  await assert.rejects(call, AgentProviderError);
  await assert.rejects(call, {
    message: error,
    userMessage: 'My model allowance is used up for now. I can go on once it resets.',
    provider: 'claude-cli',
    retryable: true,
    retryAt: '2027-01-01T00:00:00Z',
  });
  assert.deepEqual(memory.saveMessage.calls, []);
  assert.deepEqual(onProgress.calls.flat(), ['Using provider claude-cli.', 'Provider claude-cli failed: quota']);
});

test('progress, logs, tool calls and usage reach their listeners', async (t) => {
  const events = [
    { type: 'CLI_STARTED', hop: 'claude-cli', model: 'claude-opus-5-5' },
    { type: 'CLI_PROGRESS', text: 'Reading.' },
    { type: 'CLI_PROGRESS', toolResult: { name: 'get_a', ok: false, durationMs: 12 } },
    { type: 'PROVIDER_FALLBACK', from: 'claude-cli', reason: 'quota' },
    { type: 'CLI_STARTED', hop: 'codex-cli', model: 'gpt-6.1-sol' },
    { type: 'SOMETHING_NEW' },
  ];
  await startLauncher(t, { 'POST /v1/runs': stream(...events, result({ warnings: ['a tool was denied'] })) });
  Object.assign(process.env, { CONDUCTOR_REPO: 'acme/shop', CONDUCTOR_ISSUE_NUMBER: '42' });
  const dashboard = { addLog: recorder(), addToolCall: recorder(), updateUsage: recorder() };
  const [onProgress, onLog] = [recorder(), recorder()];
  const before = getUsageStats();
  await createAgent(character, null, null, { onLog }).process('Go.', {}, dashboard, onProgress);

  assert.deepEqual(onProgress.calls.flat(), ['Using provider claude-cli.', 'Provider claude-cli failed: quota', 'Using provider codex-cli.']);
  assert.deepEqual(dashboard.addToolCall.calls, [['get_a', 'error', 12]]);
  assert.deepEqual(dashboard.addLog.calls.at(-2), ['warn', 'a tool was denied']);
  assert.deepEqual(onLog.calls[1], ['progress', 'Reading.', { repo: 'acme/shop', issueNumber: 42 }]);
  const [[stats]] = dashboard.updateUsage.calls;
  assert.deepEqual([stats.calls - before.calls, stats.totalCostUsd - before.totalCostUsd], [1, 0.25]);
  assert.ok(getUsageSummary().startsWith(`${stats.calls} runs`));
});

test('a long run says that it is still working', async (t) => {
  const { open, opened } = gate();
  await startLauncher(t, { 'POST /v1/runs': (response) => opened.then(() => stream(result())(response, null)) });
  timing.stillWorking = 1;
  await createAgent(character).process('Go.', {}, null, (line) => line.startsWith('⏳') && open(line));
  assert.equal(await opened, '⏳ 1 min so far.');
});

test('no listener, hook or memory can cost the reply', async (t) => {
  await startLauncher(t);
  timing.progressDrain = 1;
  const broken = async () => assert.fail('broken');
  const onLog = recorder();
  const memory = { getConversation: broken, getFacts: broken, saveMessage: broken };
  const dashboard = { addLog: broken, updateUsage: () => assert.fail('broken') };
  const agent = createAgent(character, memory, null, { beforeRun: broken, onLog });

  for (const onProgress of [broken, () => new Promise(() => {})]) {
    assert.equal((await agent.process('Go.', { threadId: 't', userId: 'u' }, dashboard, onProgress)).text, 'Opened PR #7.');
  }
  assert.ok(onLog.calls.some(([, message]) => message === 'saving to memory failed: broken'));
});

test('overlapping calls keep their own issue, and get the token that the hook renewed', async (t) => {
  const launcher = await startLauncher(t);
  Object.assign(process.env, { AGENT_ID: 'dev-e', CONDUCTOR_REPO: 'acme/shop', GITHUB_PERSONAL_ACCESS_TOKEN: 'stale' });
  const beforeRun = async () => {
    await new Promise(setImmediate);
    process.env.GITHUB_PERSONAL_ACCESS_TOKEN = 'renewed';
  };
  const agent = createAgent(character, null, null, { beforeRun });
  await Promise.all(
    ['1', '#2', 'none'].map((issue) => {
      process.env.CONDUCTOR_ISSUE_NUMBER = issue;
      return agent.process(issue);
    }),
  );

  const env = { GITHUB_PERSONAL_ACCESS_TOKEN: 'renewed' };
  assert.deepEqual(Object.fromEntries(launcher.runs().map((run) => [run.prompt, [run.task, run.issueNumber, run.env]])), {
    1: ['dev-e:acme/shop#1', 1, env],
    '#2': ['dev-e:acme/shop#2', 2, env],
    none: [undefined, undefined, env],
  });
});

test("a hook may name a call's issue, and an overlapping call may not", async (t) => {
  const launcher = await startLauncher(t);
  const nameIssue = () => Object.assign(process.env, { CONDUCTOR_REPO: 'acme/shop', CONDUCTOR_ISSUE_NUMBER: '7' });
  const agent = createAgent(character, null, null, { beforeRun: () => new Promise(setImmediate) });
  const chat = agent.process('chat', null);
  nameIssue();
  await Promise.all([chat, agent.process('task')]);

  delete process.env.CONDUCTOR_REPO;
  await createAgent(character, null, null, { beforeRun: () => new Promise(setImmediate).then(nameIssue) }).process('hook');
  const task = 'Dev-E:acme/shop#7';
  assert.deepEqual(Object.fromEntries(launcher.runs().map((run) => [run.prompt, run.task])), { chat: undefined, task, hook: task });
});

test('an issue that a reply named is not taken for that of a later call, unless its own call was given it', async (t) => {
  const replies = ['ASSIGNMENT: acme/shop#1 — done', 'Hello.', '**ASSIGNMENT: acme/shop#2**', 'Idle.', 'ASSIGNMENT: acme/shop#3', 'Again.', 'Again.'];
  const launcher = await startLauncher(t, { 'POST /v1/runs': replies.map((text) => stream(result({ text }))) });
  const agent = createAgent(character, null, null, { beforeRun: () => {} });
  await agent.process('Go.');
  for (const issue of ['1', '1', '2', '3', '3', '1']) {
    Object.assign(process.env, { CONDUCTOR_REPO: 'acme/shop', CONDUCTOR_ISSUE_NUMBER: issue });
    await agent.process('Go.');
  }
  assert.deepEqual(launcher.runs().map((run) => run.issueNumber ?? 0), [0, 0, 0, 0, 3, 3, 1]);
});

test('an issue that a chat reply names can still be assigned', async (t) => {
  const launcher = await startLauncher(t, { 'POST /v1/runs': stream(result({ text: 'Next is ASSIGNMENT: acme/shop#7.' })) });
  const agent = createAgent(character);
  const chat = () => agent.process('What is next?', { run: { task: '', repo: '', issueNumber: 0 } });
  await chat();
  await new Promise(setImmediate);
  Object.assign(process.env, { CONDUCTOR_REPO: 'acme/shop', CONDUCTOR_ISSUE_NUMBER: '7' });
  await agent.process('Go.');
  await chat();
  await agent.process('Go on.');
  assert.deepEqual(launcher.runs().map((run) => run.issueNumber), [0, 7, 0, 7]);
});

test("an issue that the call names makes its task, whatever the environment's is", async (t) => {
  const launcher = await startLauncher(t);
  Object.assign(process.env, { CONDUCTOR_REPO: 'acme/shop', CONDUCTOR_ISSUE_NUMBER: '1' });
  for (const run of [{ issueNumber: 2 }, { issueNumber: 2, task: '' }, { repo: 'acme/docs' }]) await createAgent(character).process('Go.', { run });
  assert.deepEqual(launcher.runs().map((run) => run.task), ['Dev-E:acme/shop#2', '', undefined]);
});

test('a call that names a repo, or none, inherits no issue of another', async (t) => {
  const launcher = await startLauncher(t);
  for (const [CONDUCTOR_REPO, repo] of [['', 'acme/docs'], ['acme/shop', ''], ['acme/shop', 'Acme/Shop']]) {
    Object.assign(process.env, { CONDUCTOR_REPO, CONDUCTOR_ISSUE_NUMBER: '7' });
    await createAgent(character).process('Go.', { run: { repo } });
  }
  assert.deepEqual(launcher.runs().map((run) => run.issueNumber ?? 0), [0, 0, 7]);
});
