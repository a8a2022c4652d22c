import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import * as client from '../src/index.js';
import { isolate, launcherIs, recorder, refuse, result, startLauncher, stream } from './launcher.js';

const character = {
  llm: { provider: 'claude-tmux', fallbackProviders: ['codex-cli', 'claude-tmux'], providers: { local: { provider: 'openai-api' }, 'codex-cli': {} } },
};

test("the hops are listed once each, in the chain's order", (t) => {
  isolate(t);
  assert.equal(client.describeProviderState(character), 'Runs start on claude-tmux, and fall back to codex-cli, then local.');
  assert.equal(client.describeProviderState({}), 'Runs start on anthropic, with no fallback.');
  assert.deepEqual(client.getConfiguredProviders({ llm: { model: 'm' } }), ['anthropic']);
});

test('a hop is chosen by its name or a short one', (t) => {
  const home = isolate(t);
  process.env.CODEX_HOME = join(home, 'not', 'made');
  for (const [typed, hop] of Object.entries({ ' Codex ': 'codex-cli', 'claude code': 'claude-tmux', LOCAL: 'local', chatgpt: 'codex-cli', openai: 'local' })) {
    assert.equal(client.setActiveProvider(character, typed), hop);
    assert.equal(client.getActiveProvider(character), hop);
  }
  for (const typed of ['gemini', '', 'c']) {
    assert.throws(() => client.setActiveProvider(character, typed), /Choose one of: claude-tmux, codex-cli, local/);
  }
  assert.equal(readFileSync(join(process.env.CODEX_HOME, 'automate-e-active-provider'), 'utf8'), 'local\n');
});

test('the saved choice is read as people save it, and a stale one is ignored', (t) => {
  const file = join(isolate(t), 'automate-e-active-provider');
  for (const [content, hop] of Object.entries({ '\uFEFFCodex-CLI\r\n': 'codex-cli', 'removed\n': 'claude-tmux', '': 'claude-tmux' })) {
    writeFileSync(file, content);
    assert.equal(client.getActiveProvider(character), hop);
  }
});

test("only a hop other than the config's first is forced on a run, and not on one that names a session", async (t) => {
  const providers = [{ name: 'claude-tmux', active: true }, { name: 'codex-cli', active: false }];
  const launcher = await startLauncher(t, { 'GET /v1/providers': stream({ providers }) });
  for (const name of ['claude', 'codex']) {
    client.setActiveProvider(character, name);
    await client.createAgent(character).process('Go.');
  }
  const onProgress = recorder();
  await client.createAgent(character).process('Go on.', { sessionId: 'of-claude' }, null, onProgress);
  assert.doesNotMatch(onProgress.calls.join(), /codex/);
  assert.deepEqual(launcher.runs().map((run) => run.provider), [undefined, 'codex-cli', undefined]);
  assert.deepEqual((await client.getProviderStatuses(character)).map((hop) => hop.active), [false, true]);
});

test('a named model runs on the chosen hop, unless the launcher refuses the pair', async (t) => {
  const launcher = await startLauncher(t, { 'POST /v1/runs': [stream(result()), refuse(400, 'a model of another vendor'), stream(result())] });
  client.setActiveProvider(character, 'codex');
  for (const model of ['gpt-6-luna', 'claude-sonnet-5-5']) await client.createAgent(character).process('Go.', { run: { model } });
  assert.deepEqual(launcher.runs().map((run) => run.provider), ['codex-cli', 'codex-cli', undefined]);
});

test("the launcher's hops replace those of a stale character, and a choice that has left them lapses", async (t) => {
  const stale = structuredClone(character);
  const launcher = await startLauncher(t, { 'GET /v1/status': [launcherIs('ready', 'claude-cli', 'spare'), launcherIs('ready', 'claude-cli', 'codex-cli')] });
  const [onLog, onProgress] = [recorder(), recorder()];
  const agent = client.createAgent(stale, null, null, { onLog });
  client.setActiveProvider(stale, 'codex');
  await agent.process('Go.', {}, null, onProgress);

  assert.deepEqual(onProgress.calls, [['Using provider claude-cli.']]);
  assert.deepEqual(onLog.calls[0].slice(0, 2), ['warn', 'codex-cli is no longer in the chain, so the choice of it has lapsed']);
  assert.equal(client.describeProviderState(stale), 'Runs start on claude-cli, and fall back to spare.');
  assert.equal(existsSync(join(process.env.HOME ?? '', 'automate-e-active-provider')), false);
  await agent.process('The hop is back.');
  assert.deepEqual(launcher.runs().map((run) => run.provider), [undefined, undefined]);
});
