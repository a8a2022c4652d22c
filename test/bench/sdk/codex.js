// One run through the Codex SDK: codex.js CLI MODEL EFFORT PROMPT
import { Codex } from '@openai/codex-sdk';

const [cli, model, effort, prompt] = process.argv.slice(2);
const thread = new Codex({ codexPathOverride: cli }).startThread({
  model,
  modelReasoningEffort: /** @type {'high'} */ (effort),
  sandboxMode: 'workspace-write',
  skipGitRepoCheck: true,
});
// Streamed, which is the SDK at its best: thread.run would keep every item.
const { events } = await thread.runStreamed(prompt);
let reply;
for await (const event of events) {
  if (event.type === 'item.completed' && event.item.type === 'agent_message') reply = event;
  if (event.type === 'turn.completed') console.log(`${JSON.stringify(reply)}\n${JSON.stringify(event)}`);
}
