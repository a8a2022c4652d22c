// Which repo and issue a call is booked to.

/** @import { Character, RunRequest } from './types.js' */

/** @typedef {Pick<RunRequest, 'repo' | 'issueNumber' | 'task'>} Work */

/** How an agent that picks its own work says which it took. */
const ASSIGNMENT = /ASSIGNMENT:\s*(\S+)#(\d+)/g;

/**
 * Issues that a reply has named as its own. A polling runtime copies one into its
 * environment at once, where it tells of the past call and not of the next.
 * @type {Work[]}
 */
let reported = [];

/**
 * The repo and issue that the runtime is on.
 * @returns {Work}
 */
export function currentWork() {
  forgetUncopied();
  return reported.length > 0 ? {} : inEnvironment();
}

/**
 * Lays a call's own fields over the runtime's work, whose issue is one of its own repo's.
 * @param {Work} work
 * @param {Partial<RunRequest> | undefined} run
 */
export function withNamedWork(work, run) {
  const otherRepo = run?.repo !== undefined && String(run.repo).toLowerCase() !== work.repo?.toLowerCase();
  return { ...(otherRepo ? {} : work), ...run };
}

/**
 * The task that a repo and an issue make.
 * @param {Character} character
 * @param {Work} work
 */
export function taskOf(character, { repo, issueNumber }) {
  const agent = process.env.AGENT_ID || character.name;
  return agent && repo && issueNumber ? `${agent}:${repo}#${issueNumber}` : undefined;
}

/**
 * Notes the issues that a reply names, unless its call was given one. Call it just before the caller gets the reply.
 * @param {Work} work
 * @param {string} reply
 */
export function noteReportedWork(work, reply) {
  if (work.issueNumber) return;
  const named = [...reply.matchAll(ASSIGNMENT)].map(([, repo, issue]) => ({ repo, issueNumber: Number(issue) }));
  // One that is there already, or that comes later, was not copied from this reply.
  reported.push(...named.filter((issue) => !isInEnvironment(issue)));
  setImmediate(forgetUncopied);
}

function forgetUncopied() {
  reported = reported.filter(isInEnvironment);
}

/** @param {Work} work */
function isInEnvironment({ repo, issueNumber }) {
  const now = inEnvironment();
  return repo === now.repo && issueNumber === now.issueNumber;
}

function inEnvironment() {
  const repo = process.env.CONDUCTOR_REPO?.trim() || undefined;
  const issueNumber = Number(process.env.CONDUCTOR_ISSUE_NUMBER?.trim().match(/^#?(\d{1,9})$/)?.[1]) || undefined;
  return { repo, issueNumber };
}
