// The frame around every page, and which page an address is.
import {credential, credentialSeen} from './credential.js';
import {h, patch} from './dom.js';
import {credentials, overview} from './lists.js';
import {empty, loading, notice, pathOf} from './parts.js';
import {fetched, follow, store} from './store.js';
import {workspace} from './workspace.js';

const panel = content => h('section.card', content);

function page() {
  const [, kind, namespace, name] = location.pathname.split('/');
  document.title = [name ?? (kind && 'Credentials'), 'Silken'].filter(Boolean).join(' · ');
  if (store.problem === 'token') return panel(empty('This tab has no key to the page', 'Each start makes a new one. Open the whole address that ', h('code', 'kubectl silken ui'), ' printed.'));
  if (!store.standing.loaded) return panel(loading('from the cluster'));
  if (!name) return kind === 'credentials' ? credentials() : overview();
  const row = store.rows[kind]?.get?.(`${namespace}/${name}`);
  if (!row) return panel(empty(`There is no ${namespace}/${name} here`, 'It may have been deleted, or be in a namespace that this page does not show. ', h('a', {href: '/'}, 'Go to the overview')));
  // A Run can move on with no change to its Workspace.
  const ticking = row.state === 'working' || row.awaited ? Math.floor(Date.now() / 3000) : '';
  const {value, error} = fetched(pathOf(row), kind === 'workspaces' ? row.seen + ticking : credentialSeen(row));
  if (!value) return panel(error ? empty('It cannot be read', error) : loading(name));
  return (kind === 'workspaces' ? workspace : credential)(row, value);
}

function warning() {
  const {lost, refused} = store.standing;
  if (store.problem === 'plugin') return notice('bad', h('strong', 'The plugin has stopped. '), 'What you see may be out of date. Start ', h('code', 'kubectl silken ui'), ' again, and open its new address.');
  if (lost) return notice('bad', h('strong', 'The cluster cannot be read. '), 'What you see may be out of date, and the page keeps trying. Check your connection and your login.', h('small', lost));
  return refused && notice('warn', h('strong', 'A part is missing. '), refused);
}

function switchTheme() {
  const dark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark';
  localStorage.theme = dark ? 'light' : 'dark';
  store.redraw();
}

// arriving is true from following a link until the new page's heading has had the focus.
let arriving = false;

function draw() {
  const {context, user, namespace, loaded, lost} = store.standing, onCredentials = location.pathname.startsWith('/credentials');
  const [tone, link] = store.problem || lost ? ['bad', 'Offline'] : loaded ? ['good', 'Live'] : ['idle', 'Connecting'];
  document.documentElement.dataset.theme = localStorage.theme ?? '';
  patch(document.getElementById('app'), [
    h('header.bar', h('a.brand', {href: '/'}, h('img', {src: '/assets/icon.svg', alt: ''}), 'Silken'),
      h('nav', {'aria-label': 'Sections'}, h('a', {href: '/', 'aria-current': !onCredentials && 'page'}, 'Overview'), h('a', {href: '/credentials', 'aria-current': onCredentials && 'page'}, 'Credentials')),
      h('span.scope.wide', {title: user && 'You are ' + user}, context && `${context} · ${namespace || 'all namespaces'}`),
      h('span.badge.' + tone, link), h('button.theme', {'aria-label': 'Switch between light and dark', onclick: switchTheme}, '◐')),
    h('div.warning', {role: 'alert'}, warning()),
    h('main', {id: location.pathname}, page()),
  ]);
  const title = document.querySelector('h1');
  if (arriving && title) {
    title.focus();
    arriving = false;
  }
}

let drawing = false;
store.redraw = () => {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => { drawing = false; draw(); });
};

let shownPath = location.pathname;
function moved() {
  if (shownPath !== location.pathname) {
    store.page.log?.stop.abort();
    [store.page, shownPath, arriving] = [{}, location.pathname, true];
  }
  store.redraw();
}

addEventListener('popstate', moved);
addEventListener('click', event => {
  const link = event.target.closest('a');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, '', link.href);
  moved();
});
addEventListener('keydown', event => {
  const search = document.getElementById('search');
  if (event.key !== '/' || !search || event.target.matches('input, select')) return;
  event.preventDefault();
  search.focus();
});
setInterval(store.redraw, 1000);
store.redraw();
follow();
