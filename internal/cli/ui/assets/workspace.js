// One Workspace: how it stands, its plan, its secrets, its Runs and their logs.
import {buttons, suspension} from './actions.js';
import {h} from './dom.js';
import {actors, ago, badge, card, count, dash, empty, facts, forPage, heading, nextSteps, revision, secondsSince, spaced, span, stateOf, table} from './parts.js';
import {planCard} from './plan.js';
import {followed, query, store, withQuery} from './store.js';

const phases = {Succeeded: 'good', Failed: 'bad', Pending: 'busy', Running: 'busy', Waiting: 'ask', Held: 'idle', Cancelled: 'idle'};
const wanted = {Ready: 'True', Rotatable: 'True', Drifted: 'False', Stalled: 'False'};

const conditions = list => card('Conditions', null, !list.length ? empty('The operator has not looked at it', 'Check that one is running, and watches this namespace.')
  : h('ul.rows', list.map((condition, i) => h('li',
    h('div', h('strong', condition.type), ' ', badge(condition.status, condition.status === 'Unknown' || !wanted[condition.type] ? 'busy' : wanted[condition.type] === condition.status ? 'good' : 'warn'),
      list.findIndex(other => other.message === condition.message) === i && h('small.clamp', {title: condition.message}, forPage(condition.message))),
    h('span.faint', ago(condition.lastTransitionTime))))));

function dependencies(detail) {
  const line = relation => link => {
    const other = store.rows.workspaces.get(`${detail.namespace}/${link.name}`);
    return h('li', h('div', relation, other ? h('a', {href: `/workspaces/${other.key}`}, link.name) : link.name,
      Object.entries(link.outputs ?? {}).map(([variable, output]) => h('small', `output.${output} → var.${variable}`))), other ? stateOf(other) : badge('Missing', 'bad'));
  };
  const lines = [...detail.dependsOn.map(line('Depends on ')), ...detail.neededBy.slice(0, 50).map(line('Needed by '))];
  return card('Dependencies', null, lines.length ? h('ul.rows', lines) : h('p.note', 'It depends on no Workspace, and none on it.'));
}

const secrets = detail => card('Secrets', null, !detail.secrets.length ? h('p.note', 'It is given none.') : h('ul.rows', detail.secrets.map(secret => h('li',
  h('div', h('code', secret.source), secret.secret && h('span.faint', ` from ${secret.secret}${secret.key ? '/' + secret.key : ''}`),
    secret.sinks.slice(0, 3).map(sink => h('small', '→ ' + sink)), secret.sinkCount > 3 && h('small', `and ${secret.sinkCount - 3} more`),
    !secret.ephemeral && h('small', 'Not ephemeral, so it can reach state.'), secret.problem && h('small', 'Cannot reach ' + secret.problem),
    secret.rotatedBy?.map(({name}) => h('small', 'Rotated by ', h('a', {href: `/credentials/${detail.namespace}/${name}`}, name)))),
  h('span.faint', secret.version && 'v' + secret.version)))));

const audit = ({audited, count: total, secrets: stored}) => card('Secrets in state', audited && badge(total ? count(total, 'secret') : 'None', total ? 'warn' : 'good'),
  !total ? h('p.note', audited ? 'The last apply left no secret in state.' : 'State is audited after the first apply.')
    : h('ul.rows', stored.map(secret => h('li', h('div', h('code', secret.address), h('small', secret.fix)))), total > stored.length && h('li.faint', `and ${total - stored.length} more`)));

function runs(detail, shown) {
  if (!detail.runs.length) return card('Runs', null, detail.runsProblem ? empty('The Runs cannot be listed', detail.runsProblem) : empty('There is no Run yet', 'The conditions say what it waits for.'));
  return card('Runs', null, table(['Run', 'Result', 'Cause?', 'Changes?', 'By?', 'Took?', 'When'], detail.runs.map(run => [
    [h('a', {href: withQuery({run: run.name}), 'aria-current': run === shown && 'true'}, '#' + run.number), h('span.faint', ' ' + run.type)],
    [badge(run.phase || 'Pending', phases[run.phase] ?? 'busy'), run.finishedAt && run.reason !== run.phase && h('small', spaced(run.reason))], spaced(run.cause),
    run.plan ? h('code', `+${run.plan.add} ~${run.plan.change} -${run.plan.destroy}`) : dash(), actors(run.actors),
    run.startedAt ? span(secondsSince(run.startedAt, run.finishedAt)) : dash(), ago(run.createdAt)])));
}

function logCard(row, run) {
  const log = followed(`/runs/${row.namespace}/${run.name}/log`);
  // The box is laid out from its end, so it follows until the reader scrolls up.
  return card(`Log of Run #${run.number}`, !log.ended && badge('Following', 'busy'), h('div.log', {tabindex: 0, role: 'log', 'aria-live': 'off', 'aria-label': 'Log'},
    h('pre', log.cut && '[earlier lines are left out]\n', log.lines.join('\n') || 'Waiting for the Run to begin…')));
}

export function workspace(row, detail) {
  const active = detail.runs.find(run => !run.finishedAt), ready = detail.conditions.find(({type}) => type === 'Ready');
  const shown = detail.runs.find(run => run.name === query('run')) ?? detail.runs.find(run => run.type !== 'Warm');
  const problem = part => part.problem && h('small', part.problem);
  return [
    h('div.top', heading(row, 'Workspaces', '/'), buttons(row, [
      {verb: 'run', label: 'Run', objection: row.suspended && 'It is suspended. Resume it first.', question: `Run ${row.key} now?`, details: 'It plans, and applies whatever its gates and policies let through.'},
      {verb: 'cancel', label: 'Cancel Run', shown: active?.name, objection: !active && 'No Run is active.', question: `Cancel Run ${active?.name}?`, details: 'The engine finishes the calls that it has begun and saves state. A part of the plan may stay applied.'},
      suspension(row, 'No Run starts and no secret is delivered until it is resumed.', 'Whatever has changed meanwhile is planned and, if its gates allow, applied.'),
    ])),
    h('div', (row.state !== 'ready' || detail.next) && nextSteps(row, row.state !== 'drift' && ready?.message || row.message, detail.next)),
    h('section.card', facts([
      ['Source', detail.source], ['Applied revision', revision(detail.revision)], ['Last run', ago(detail.lastRunAt)], detail.policies && ['Policies', detail.policies.join(', ')],
      detail.pullRequests && ['Pull requests', [`${detail.pullRequests.items?.length ?? 0} followed`, problem(detail.pullRequests)]],
      detail.trail && ['Trail', [`Up to Run #${detail.trail.lastRun ?? 0}`, problem(detail.trail)]],
    ])),
    h('div.columns', h('div', planCard(row, detail), runs(detail, shown), shown && logCard(row, shown)),
      h('div', conditions(detail.conditions), secrets(detail), audit(detail.audit), dependencies(detail))),
  ];
}
