// The pieces that several pages use.
import {h} from './dom.js';

// The states, the most urgent first, each with its label and tone. The first five need a person.
export const states = {
  stuck: ['Stuck', 'bad'], failed: ['Failed', 'bad'], overdue: ['Overdue', 'warn'], approval: ['Needs approval', 'ask'], drift: ['Drifted', 'warn'],
  working: ['In progress', 'busy'], waiting: ['Waiting', 'idle'], suspended: ['Suspended', 'idle'], ready: ['Ready', 'good'],
};
const ranks = Object.keys(states);
export const needsPerson = row => ranks.indexOf(row.state) < 5;
export const byUrgency = (a, b) => ranks.indexOf(a.state) - ranks.indexOf(b.state);

export const badge = (label, tone) => h('span.badge.' + tone, label);
export const stateOf = row => badge(row.state === 'working' && row.step ? spaced(row.step) : states[row.state][0], states[row.state][1]);
export const spaced = word => word.replace(/(?<=[a-z])[A-Z]/g, letter => ' ' + letter.toLowerCase());
export const pathOf = row => `/${row.kind}/${row.namespace}/${row.name}`;
export const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
export const dash = () => h('span.faint', '–');
export const revision = text => text ? h('code', {title: text}, text.replace(/([0-9a-f]{8})[0-9a-f]{32,}/, '$1')) : dash();

export const secondsSince = (time, until = Date.now()) => (new Date(until) - new Date(time)) / 1000;

export function span(seconds) {
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'm']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return Math.max(0, Math.floor(seconds / size)) + unit;
}

export const ago = time => time ? h('time', {datetime: time, title: new Date(time).toLocaleString()}, span(secondsSince(time)) + ' ago') : dash();

const acts = {Approve: 'approved by ', Unlock: 'unlocked by ', Acknowledge: 'acknowledged by ', RollBack: 'rolled back by '};
export const actors = list => list?.length
  ? list.map(actor => h('div', acts[actor.act], actor.name || 'someone', !actor.verified && h('span.faint', ' (unverified)')))
  : dash();

export const card = (title, aside, ...content) => h('section.card', h('header', h('h2', title), aside), content);
export const empty = (title, ...advice) => h('div.empty', h('strong', title), h('p', advice));
export const loading = what => h('div.empty.loading', {'aria-busy': 'true'}, h('p', `Loading ${what}…`));
export const notice = (tone, ...content) => h('div.notice.' + tone, content);
export const facts = pairs => h('dl.facts', pairs.filter(Boolean).map(([name, value]) => h('div', h('dt', name), h('dd', value))));

// table leaves a column whose heading ends in ? out of a narrow window.
export function table(headings, rows) {
  const cell = tag => (content, i) => h(tag + (headings[i].endsWith('?') ? '.wide' : ''), tag === 'th' ? content.replace('?', '') : content);
  return h('div.scroll', h('table', h('thead', h('tr', headings.map(cell('th')))), h('tbody', rows.map(row => h('tr', row.map(cell('td')))))));
}

export const heading = (row, kind, list) => h('div.heading',
  h('nav.crumbs', {'aria-label': 'Breadcrumb'}, h('a', {href: list}, kind), ' / ', h('a', {href: `${list}?namespace=${row.namespace}`}, row.namespace)),
  h('div.title', h('h1', {tabindex: -1}, row.name), stateOf(row)));

// forPage drops the way to approve with kubectl alone, since the page has the plan and a button.
export const forPage = message => message.replace(/[:,] read it in ConfigMap \S+ and approve it with the annotation [^\s=]+=\w+/, '');

// nextSteps says what holds, in the status's own words, and what to do about it.
export const nextSteps = (row, message, steps) => notice(states[row.state][1],
  h('p.message', row.reason && row.state !== 'ready' && h('strong', spaced(row.reason) + ': '), forPage(message)),
  steps?.length > 0 && h('ul.steps', steps.map(step => h('li', h('span', step.why[0].toUpperCase() + step.why.slice(1)), h('code', step.command)))));
