import assert from 'node:assert/strict';
import { test } from 'node:test';

import { createAgent } from '../src/index.js';
import { timing } from '../src/timing.js';
import { isolate, jsonLines, recorder, refuse, result, startLauncher, stream } from './launcher.js';

const agent = createAgent({ llm: { provider: 'claude-cli' } });

test('a dropped connection rejoins the same run, and neither repeats nor loses an event', async (t) => {
  const toolEnded = { type: 'CLI_PROGRESS', toolResult: { name: 'get_a', ok: true, durationMs: 1 } };
  const launcher = await startLauncher(t, {
    'POST /v1/runs': [
      (response) => response.destroy(),
      (response) => response.write(`${jsonLines(toolEnded)}{"type":"RES`, () => response.destroy()),
      stream(toolEnded),
      refuse(429, '4 runs are in flight'),
      stream(toolEnded, toolEnded, toolEnded, result()),
    ],
  });
  const addToolCall = recorder();

  assert.equal((await agent.process('Go.', {}, { addToolCall })).text, 'Opened PR #7.');
  assert.equal(launcher.runs().length, 5);
  assert.equal(new Set(launcher.runs().map((run) => JSON.stringify(run))).size, 1);
  assert.equal(addToolCall.calls.length, 3);
});

test('a connection that goes silent is replaced', async (t) => {
  const launcher = await startLauncher(t, { 'POST /v1/runs': [(response) => response.write('\n'), stream(result())] });
  timing.silence = 250;
  await agent.process('Go.');
  assert.ok(launcher.runs().length >= 2);
});

test('a reply survives being split anywhere', async (t) => {
  const text = 'blåbær 🫐 \u2028 done';
  await startLauncher(t, {
    'POST /v1/runs': async (response) => {
      for (const byte of Buffer.from(jsonLines(result({ text })))) await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    },
  });
  assert.equal((await agent.process('Go.')).text, text);
});

test('a refused request is not repeated, and only a passing refusal is retryable', async (t) => {
  const launcher = await startLauncher(t, { 'POST /v1/runs': [refuse(400, 'effort: no such level'), refuse(503, 'shutting down')] });
  await assert.rejects(agent.process('Go.'), { message: /400: effort: no such level/, retryable: false });
  await assert.rejects(agent.process('Go.'), { message: /unavailable.*shutting down/, retryable: true });
  assert.equal(launcher.runs().length, 2);
});

test('a launcher that stays away is a retryable failure', async (t) => {
  await startLauncher(t, { 'POST /v1/runs': (response) => response.destroy() });
  timing.rejoinPatience = 20;
  await assert.rejects(agent.process('Go.'), { message: /the launcher is unavailable/, retryable: true });
});

test('a missing LAUNCHER_URL names the fix', async (t) => {
  isolate(t);
  await assert.rejects(agent.process('Go.'), { message: /launcher serve -- node/, retryable: false });
});
