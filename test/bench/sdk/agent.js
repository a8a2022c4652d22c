// One run through the Agent SDK: agent.js CLI MODEL EFFORT PROMPT
import { query } from '@anthropic-ai/claude-agent-sdk';

const [cli, model, effort, prompt] = process.argv.slice(2);
const messages = query({
  prompt,
  options: {
    pathToClaudeCodeExecutable: cli,
    model,
    effort: /** @type {'high'} */ (effort),
    includePartialMessages: true,
    permissionMode: 'bypassPermissions',
    allowDangerouslySkipPermissions: true,
  },
});
for await (const message of messages) {
  if (message.type === 'result') console.log(JSON.stringify(message));
}
