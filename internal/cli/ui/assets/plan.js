// A Workspace's plan, by resource.
import {buttons} from './actions.js';
import {h} from './dom.js';
import {badge, card, count, empty, loading, notice, pathOf} from './parts.js';
import {fetched, query, setQuery, store} from './store.js';

const atFirst = 100;
const actions = {
  delete: ['Destroy', 'bad'], replace: ['Replace', 'bad'], forget: ['Forget', 'warn'], update: ['Update', 'warn'], create: ['Create', 'good'],
  import: ['Import', 'busy'], move: ['Move', 'busy'], outputs: ['Outputs', 'idle'], other: ['Note', 'idle'],
};
const verdicts = {Deny: ['Denied', 'bad'], RequireApproval: ['Needs approval', 'ask'], Warn: ['Warning', 'warn']};

const diff = text => h('pre.diff', {tabindex: 0}, text.trimEnd().split('\n').map(line => h('span.' + ({'+': 'added', '-': 'removed', '~': 'changed'}[line[0]] ?? ''), line || ' ')));

// fold draws its content only while it is open, so that a plan may have thousands.
function fold(key, openAtFirst, summary, content) {
  const opened = store.page.opened ??= new Map(), open = opened.get(key) ?? openAtFirst;
  return h('details', {open}, h('summary', {onclick(event) { event.preventDefault(); opened.set(key, !open); store.redraw(); }}, summary), open && content());
}

function resources(plan) {
  const found = plan.resources.filter(resource => resource.title.toLowerCase().includes(query('resource').toLowerCase()));
  const shown = store.page.shown ??= atFirst;
  return h('div.resources',
    found.slice(0, shown).map((resource, i) => {
      const summary = [badge(...actions[resource.action]), h('code', resource.title)];
      return resource.diff ? fold(resource.title, i < 5 && resource.diff.length < 5000, summary, () => diff(resource.diff)) : h('div.bare', summary);
    }),
    !found.length && h('p.note', 'No resource matches.'),
    found.length > shown && h('p.note', h('button', {id: 'more', onclick() { store.page.shown += 4 * atFirst; store.redraw(); }}, `Show more of the ${found.length.toLocaleString('en')}`)),
    plan.text && fold('', false, h('span.faint', 'The plan as the engine printed it'), () => h('pre', {tabindex: 0}, plan.text)));
}

export function planCard(row, detail) {
  if (!detail.planSeen) return card('Plan', null, empty('There is no plan yet', 'One appears when a Run has planned.'));
  const {value: latest, error} = fetched(pathOf(row) + '/plan', detail.planSeen + row.awaited);
  if (!latest) return card('Plan', null, error ? empty('The plan cannot be read', error) : loading('the plan'));
  // A plan that may be approved is never swapped for another under its reader's eyes.
  if (row.state === 'ready' && !latest.awaitingApproval) store.page.offered = null;
  const outdated = latest.awaitingApproval && latest.id !== (store.page.offered ??= latest).id;
  const plan = outdated ? store.page.offered : latest, counts = `${plan.add} to add, ${plan.change} to change, ${plan.destroy} to destroy`;
  const listed = plan.resources.filter(({action}) => ['delete', 'replace'].includes(action)).length;
  const cut = plan.resources.filter(({action}) => action in {delete: 1, update: 1, create: 1}).length + 2 * plan.resources.filter(({action}) => action === 'replace').length < plan.add + plan.change + plan.destroy;
  return card(plan.awaitingApproval ? 'Plan awaiting approval' : 'Last plan',
    plan.awaitingApproval && buttons(row, [{
      verb: 'approve', label: 'Approve', primary: true, shown: plan.id, question: `Apply plan ${plan.id}?`, details: `${row.key}: ${counts}.`,
      objection: row.awaited !== plan.id && 'This plan is no longer the one that is waiting.',
    }]),
    h('div.inset', outdated && notice('warn', 'A newer plan has replaced this one. ', h('button', {id: 'newer', onclick() { store.page.offered = latest; store.redraw(); }}, 'Show it')),
      cut && notice('warn', `Not every change is listed, since only a part of this plan was kept. ${plan.destroy > listed ? count(plan.destroy - listed, 'destruction') + ' cannot be shown.' : ''}`)),
    h('div.counts', badge(`${plan.destroy} to destroy`, plan.destroy ? 'bad' : 'idle'), badge(`${plan.change} to change`, plan.change ? 'warn' : 'idle'), badge(`${plan.add} to add`, plan.add ? 'good' : 'idle'),
      plan.id && h('code.faint', plan.id),
      plan.resources.length > 10 && h('input', {id: 'search', type: 'search', value: query('resource'), placeholder: 'Find a resource', 'aria-label': 'Find a resource', oninput: event => setQuery({resource: event.target.value})})),
    h('ul.policy', plan.policy?.map(result => h('li', badge(...verdicts[result.action]), h('span', result.message, h('small', `Rule ${result.rule} of ${result.policy}`))))),
    plan.resources.length ? resources(plan) : h('p.note', 'No changes.'));
}
