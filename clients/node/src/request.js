/** @import { Character, Context, RunRequest } from './types.js' */

/** The launcher's own environment dates from its start, so renewed tokens go with each run. */
const TOKEN_VARIABLES = ['GITHUB_PERSONAL_ACCESS_TOKEN', 'GITHUB_TOKEN', 'GH_TOKEN'];

/**
 * The repo and issue that the runtime is on, and the task that they make.
 * @param {Character} character
 * @returns {Pick<RunRequest, 'repo' | 'issueNumber' | 'task'>}
 */
export function currentWork(character) {
  const repo = process.env.CONDUCTOR_REPO?.trim() || undefined;
  const issueNumber = Number(process.env.CONDUCTOR_ISSUE_NUMBER?.trim().match(/^#?(\d{1,9})$/)?.[1]) || undefined;
  const agent = process.env.AGENT_ID || character.name;
  return { repo, issueNumber, task: agent && repo && issueNumber ? `${agent}:${repo}#${issueNumber}` : undefined };
}

export function currentTokens() {
  return Object.fromEntries(TOKEN_VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/**
 * @param {string} message
 * @param {Context['attachments']} attachments
 */
export function withAttachments(message, attachments) {
  const notes = (attachments ?? []).map(
    ({ name, contentType, size = 0, url }) => `[Attachment: ${name} (${contentType || 'unknown'}, ${Math.round(size / 1024)}KB, URL: ${url})]`,
  );
  return [message, ...notes].filter(Boolean).join('\n');
}

/** @param {string[]} facts */
export function factsSection(facts) {
  return facts.length > 0 ? ['## Known facts about this user', ...facts.map((fact) => `- ${fact}`)].join('\n') : undefined;
}

/**
 * The run API takes two roles, and no field beyond role and content.
 * @param {{role: string, content: string}[]} conversation
 */
export function asHistory(conversation) {
  return conversation
    .filter(({ role, content }) => (role === 'user' || role === 'assistant') && content)
    .map(({ role, content }) => ({ role, content: String(content) }));
}
