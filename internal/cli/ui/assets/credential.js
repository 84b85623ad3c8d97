// One credential: where its value goes, its slots, and its rotations.
import {buttons, suspension} from './actions.js';
import {h} from './dom.js';
import {graph} from './graph.js';
import {age, nextRotation, verified} from './lists.js';
import {actors, ago, badge, card, empty, facts, heading, nextSteps, notice, secondsSince, spaced, span, table} from './parts.js';
import {store} from './store.js';

const routesDrawn = 40;
const slotStates = {Active: ['Active', 'good'], Renewing: ['Being renewed', 'busy'], Replaced: ['Not yet retired', 'warn'], Idle: ['Idle', 'idle']};
const meanings = {
  Preparing: 'Each writer takes its plan through its gates', Delivering: 'The Workspaces write the new value to its sinks', Verifying: 'A pod logs in with it',
  Published: 'The live Secret has it', Restarting: 'The consumers roll out', Retiring: 'The old slot is renewed once nothing holds it', RollingBack: 'The earlier value is put back',
};

function flow(detail) {
  const [, liveSecret] = detail.rotates.match(/^Secret (.*)/) ?? [];
  const published = liveSecret && {column: 4, kind: 'Live Secret', name: liveSecret, note: detail.version && 'v' + detail.version, tone: 'good'};
  const consumers = detail.consumers.map(({kind, name, pending}) => ({column: 5, kind, name, note: pending && 'restarting', tone: pending ? 'busy' : ''}));
  const paths = detail.routes.slice(0, routesDrawn).map(route => {
    const slot = detail.slots.find(({name}) => name === route.slot), delivery = detail.workspaces.find(({name}) => name === route.workspace);
    const behind = delivery && !delivery.delivered, group = route.workspace, live = !slot || slot.state === 'Active';
    return {live, nodes: [
      (slot || route.secret) && {column: 0, kind: slot ? 'Slot ' + slot.name : 'Secret', name: route.secret ?? 'minted', note: slot && slotStates[slot.state][0].toLowerCase(), tone: slot && slotStates[slot.state][1]},
      {column: 1, kind: 'Workspace', name: route.workspace, note: behind && 'delivering', tone: behind ? 'busy' : ''},
      route.source && {column: 2, group, kind: route.source.startsWith('var.') ? 'Variable' : 'Ephemeral resource', name: route.source},
      route.sink && {column: 3, group, kind: route.source ? 'Sink' : 'Resource', name: route.sink},
      route.sink && live && published,
    ].filter(Boolean)};
  });
  const ends = published ? [published] : paths.map(path => path.nodes.at(-1));
  paths.push(...ends.flatMap(end => [[end], ...consumers.map(consumer => [end, consumer])]).map(nodes => ({nodes, live: true})));
  const workspaces = [...new Set(detail.routes.map(route => route.workspace))];
  return card('Where it goes', h('span.links', workspaces.slice(0, 6).map(name => h('a', {href: `/workspaces/${detail.namespace}/${name}`}, 'Workspace ' + name))),
    paths.length > 0 && graph(paths, 'The way from the Secret to its sinks and consumers'),
    !detail.routes.length && h('p.note', 'No Workspace reads it. Name its Secret in a Workspace’s ephemeralVars to have it delivered.'),
    detail.routes.length > routesDrawn && h('p.note', `This shows ${routesDrawn} of ${detail.routes.length} ways. `, h('code', 'kubectl silken tree'), ' lists them all.'));
}

function timeline(attempt) {
  const steps = attempt.steps ?? [];
  return card(attempt.finishedAt ? 'Last rotation' : 'Rotation in progress', h('span.faint', `Version ${attempt.version}, began `, ago(attempt.startedAt)),
    h('ol.timeline', steps.map(({step, startedAt}, i) => {
      const end = steps[i + 1]?.startedAt ?? attempt.finishedAt;
      return h('li.' + (step === 'RollingBack' ? 'bad' : end ? 'good' : 'busy'), {'aria-current': !end && 'step'},
        h('strong', spaced(step)), step !== 'Published' && h('span.faint', ' ' + span(secondsSince(startedAt, end))), h('small', meanings[step]));
    })));
}

const outcomes = {Succeeded: ['Succeeded', 'good'], RolledBack: ['Rolled back', 'bad'], Abandoned: ['Abandoned', 'idle']};

const history = attempts => card('History', null, !attempts.length ? empty('It has not rotated yet', 'Rotate it now, or wait for its schedule.')
  : table(['Version', 'Outcome', 'Cause?', 'By?', 'Took?', 'When'], attempts.map(attempt => [
    [attempt.version, attempt.slot && h('span.faint', ', slot ' + attempt.slot)],
    [badge(...outcomes[attempt.outcome] ?? (attempt.steps?.some(({step}) => step === 'RollingBack') ? ['Rolling back', 'warn'] : ['In progress', 'busy'])), attempt.verified && h('span.faint', ' verified'), attempt.message && h('small', attempt.message)],
    spaced(attempt.cause), actors(attempt.actors), span(secondsSince(attempt.startedAt, attempt.finishedAt)), ago(attempt.startedAt)])));

export function credential(row, detail) {
  const objection = verb => detail.objections[verb] && `It ${detail.objections[verb]}.`;
  return [
    h('div.top', heading(row, 'Credentials', '/credentials'), buttons(row, [
      {verb: 'rotate', label: 'Rotate', primary: true, objection: objection('rotate') || row.suspended && 'It is suspended. Resume it first.', question: `Rotate ${row.key} now?`,
        details: detail.slots.length ? 'The idle slot gets a new value, and the consumers switch to it.' : 'It has no slots, so logins fail from the delivery until each consumer has the new value.'},
      {verb: 'rollback', label: 'Roll back', objection: objection('rollback'), question: `Roll ${row.key} back?`, details: 'The earlier value becomes the live one again. Do not do this if that value has leaked.'},
      suspension(row, 'No rotation starts until it is resumed. One that has begun finishes.', 'A rotation that has fallen due starts at once.'),
    ])),
    h('div', row.state !== 'ready' && nextSteps(row, row.state === 'stuck' ? row.message : detail.message || row.message, detail.next),
      detail.inState && notice('warn', 'A minted value is kept in its Workspace’s state, so encrypt that.')),
    h('section.card', facts([
      ['Version', [row.version || '–', detail.pendingVersion && h('span.faint', `, delivering ${detail.pendingVersion}`)]], ['Age', age(row)], ['Next rotation', nextRotation(row)], ['Login check', verified(row)],
      ...detail.slots.map(slot => ['Slot ' + slot.name, badge(...slotStates[slot.state])]),
    ])),
    flow(detail), h('div', detail.history[0]?.steps?.length > 0 && timeline(detail.history[0])), history(detail.history),
  ];
}

// A Workspace's sinks can change while the SecretRotation does not.
export const credentialSeen = row => [row.seen, ...[...store.rows.workspaces.values()].filter(ws => ws.namespace === row.namespace).map(ws => ws.secrets)].join();
