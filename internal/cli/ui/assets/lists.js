// The overview, and the list of credentials.
import {h} from './dom.js';
import {ago, badge, byUrgency, card, count, dash, empty, forPage, needsPerson, pathOf, revision, secondsSince, span, stateOf, states, table} from './parts.js';
import {query, setQuery, store, withQuery} from './store.js';

const pageSize = 50;
const urgentShown = 8;

const sorted = kind => [...store.rows[kind].values()].sort((a, b) => a.key < b.key ? -1 : 1);
const link = row => h('a.name', {href: pathOf(row), title: row.key}, h('span.faint', row.namespace + '/'), row.name);
const where = () => store.standing.namespace ? `namespace ${store.standing.namespace}` : 'any namespace';

function matches(row, words) {
  const text = [row.key, row.reason, row.rotates, ...Object.entries(row.labels ?? {}).map(pair => pair.join('='))].join(' ').toLowerCase();
  return words.every(word => text.includes(word));
}

function choice(name, label, options) {
  const chosen = query(name);
  if (chosen && !options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
  return h('select', {id: name, 'aria-label': label, oninput: event => setQuery({[name]: event.target.value, page: ''})},
    [['', label], ...options].map(([value, text]) => h('option', {value, selected: value === chosen}, text)));
}

// listing is a card with a search, filters and pages, all of which are in the address.
function listing(title, all, headings, cells) {
  const [words, namespace, state] = [query('q').toLowerCase().split(' ').filter(Boolean), query('namespace'), query('state')];
  const found = all.filter(row => (!namespace || row.namespace === namespace) && (!state || row.state === state) && (!words.length || matches(row, words)));
  const pages = Math.ceil(found.length / pageSize), page = Math.max(1, Math.min(parseInt(query('page')) || 1, pages));
  const turn = (label, to) => to >= 1 && to <= pages ? h('a', {href: withQuery({page: to > 1 && to})}, label) : h('span.faint', label);
  return card(title, h('div.filters', {role: 'search'},
    h('input', {id: 'search', type: 'search', value: query('q'), placeholder: 'Search names and labels  ( / )', 'aria-label': 'Search', oninput: event => setQuery({q: event.target.value, page: ''})}),
    !store.standing.namespace && choice('namespace', 'Any namespace', [...new Set(all.map(row => row.namespace))].map(name => [name, name])),
    choice('state', 'Any state', Object.entries(states).filter(([name]) => name === state || all.some(row => row.state === name)).map(([name, [label]]) => [name, label]))),
  found.length ? table(headings, found.slice((page - 1) * pageSize, page * pageSize).map(cells))
    : empty('Nothing matches', h('a', {href: location.pathname}, 'Clear the search and filters')),
  pages > 1 && h('nav.pages', {'aria-label': 'Pages'}, h('span.faint', `${found.length.toLocaleString('en')} in all, page ${page} of ${pages}`), turn('Previous', page - 1), turn('Next', page + 1)));
}

function urgent(rows) {
  if (!rows.length) return card('Needs a person', null, empty('Nothing does', 'No approval is waiting, and nothing has failed, drifted or is overdue.'));
  const limit = query('urgent') ? 200 : urgentShown;
  return card('Needs a person', rows.length > urgentShown && h('a', {href: withQuery({urgent: !query('urgent') && 'more'})}, query('urgent') ? 'Show fewer' : `Show more of the ${rows.length}`),
    h('ul.urgent', rows.slice(0, limit).map(row => h('li', stateOf(row),
      h('div', link(row), h('span.kind', row.kind === 'workspaces' ? 'Workspace' : 'Credential'), h('p', forPage(row.message))), h('span.faint', ago(row.since))))));
}

export function overview() {
  const workspaces = sorted('workspaces'), credentials = sorted('credentials');
  const needy = [...credentials, ...workspaces].filter(needsPerson).sort(byUrgency);
  const tile = (href, tone, number, label, of) => h('a.tile.' + (number ? tone : ''), {href},
    h('strong', number.toLocaleString('en'), of && h('small', ' / ' + of.length.toLocaleString('en'))), h('span', label));
  const having = (rows, state) => rows.filter(row => row.state === state).length;
  return [
    h('h1', {tabindex: -1}, 'Overview'),
    h('div.tiles',
      tile('/?state=approval', 'ask', having(workspaces, 'approval'), 'To approve'), tile('/?state=failed', 'bad', having(workspaces, 'failed'), 'Failed'),
      tile('/?state=drift', 'warn', having(workspaces, 'drift'), 'Drifted'), tile('/?state=ready', 'good', having(workspaces, 'ready'), 'Workspaces ready', workspaces),
      tile('/credentials', 'good', having(credentials, 'ready'), 'Credentials ready', credentials)),
    urgent(needy),
    workspaces.length ? listing('Workspaces', workspaces, ['Name', 'State', 'Revision?', 'Secrets?', 'Last run'],
      row => [link(row), stateOf(row), revision(row.revision), row.secrets || dash(), ago(row.lastRunAt)])
      : card('Workspaces', null, empty(`There is no Workspace in ${where()}`, 'Draft one for a module with ', h('code', 'kubectl silken init DIR'), ', and apply it.')),
  ];
}

export function age(row) {
  if (!row.rotatedAt) return dash();
  const seconds = secondsSince(row.rotatedAt);
  return h('div.age', h('span', span(seconds), h('span.faint', row.maxAge ? ` of ${span(row.maxAge)}` : ', no limit')),
    row.maxAge && h('meter', {max: row.maxAge, low: 0.8 * row.maxAge, high: 0.999 * row.maxAge, optimum: 0, value: Math.floor(seconds), 'aria-label': 'Age against maxAge'}));
}

export const nextRotation = row => !row.nextAt ? h('span.faint', 'Not scheduled')
  : h('time', {datetime: row.nextAt, title: new Date(row.nextAt).toLocaleString()}, secondsSince(row.nextAt) > 0 ? 'Due' : 'in ' + span(-secondsSince(row.nextAt)));

export const verified = row => row.verified ? badge(...{True: ['Verified', 'good'], False: ['Login failed', 'bad'], Unknown: ['Not yet', 'idle']}[row.verified])
  : h('span.faint', {title: 'Set spec.verify to have a pod log in with each value'}, 'No check');

export function credentials() {
  const all = sorted('credentials').sort(byUrgency);
  return [
    h('h1', {tabindex: -1}, 'Credentials'),
    all.length ? listing(count(all.length, 'credential'), all, ['Name', 'State', 'Age', 'Next rotation?', 'Login check?', 'Version?'],
      row => [[link(row), h('small', row.rotates)], stateOf(row), age(row), nextRotation(row), verified(row), [row.version || dash(), row.slot && h('span.faint', ', slot ' + row.slot)]])
      : h('section.card', empty(`There is no SecretRotation in ${where()}`, 'Apply one to have a Secret rotated. ', h('code', 'kubectl explain secretrotation.spec'), ' lists its fields.')),
  ];
}
