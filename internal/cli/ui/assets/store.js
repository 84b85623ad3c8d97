// What the page knows, and how it comes to know it.

export const store = {
  rows: {workspaces: new Map(), credentials: new Map()},
  // standing is the feed's word on itself, and problem is 'token' or 'plugin' while there is no feed.
  standing: {},
  problem: '',
  // page has what belongs to the page on show, and is emptied on leaving it.
  page: {},
  redraw() {},
};

// The token comes in the address once. Storage is of this port alone, unlike a cookie, and lets a link open in another tab.
function takeToken() {
  if (/^#[A-Z2-7]{26}$/.test(location.hash)) {
    localStorage.token = location.hash.slice(1);
    history.replaceState(null, '', location.pathname + location.search);
  }
}
takeToken();
addEventListener('hashchange', takeToken);

export async function request(path, options) {
  const response = await fetch('/api' + path, {...options, headers: {Authorization: 'Bearer ' + localStorage.token}});
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), {status: response.status});
  return response;
}

async function* lines(path, signal) {
  const reader = (await request(path, {signal})).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', read; !(read = await reader.read()).done;) {
    const whole = (rest + read.value).split('\n');
    rest = whole.pop();
    yield whole;
  }
}

// follow keeps the rows current. A hidden tab lets go, since a browser has only six connections for all its tabs.
export async function follow() {
  for (;;) {
    const hiding = new AbortController();
    document.addEventListener('visibilitychange', () => hiding.abort(), {signal: hiding.signal});
    try {
      let first = true;
      for await (const batch of document.hidden ? [] : lines('/feed', hiding.signal)) {
        for (const line of batch) {
          const {workspaces, credentials, ...standing} = JSON.parse(line);
          for (const [kind, changed] of Object.entries({workspaces, credentials})) {
            if (first) store.rows[kind].clear();
            for (const [key, row] of Object.entries(changed)) {
              if (row) store.rows[kind].set(key, {...row, key, kind});
              else store.rows[kind].delete(key);
            }
          }
          Object.assign(store, {standing, problem: ''});
          first = false;
          store.redraw();
        }
      }
    } catch (error) {
      if (!hiding.signal.aborted) store.problem = error.status === 401 ? 'token' : 'plugin';
    }
    hiding.abort();
    store.redraw();
    await new Promise(resolve => setTimeout(resolve, 1000));
  }
}

// fetched returns {value, error} for a path, and asks again when seen changes or, after an error, a little later.
export function fetched(path, seen) {
  const kept = store.page[path] ??= {};
  if (!kept.asking && (!('seen' in kept) || kept.seen !== seen || Date.now() > kept.retryAt)) {
    Object.assign(kept, {seen, asking: true, retryAt: undefined});
    request(path).then(response => response.json())
      .then(value => Object.assign(kept, {value, error: ''}), error => Object.assign(kept, {error: error.message, retryAt: Date.now() + 5000}))
      .finally(() => { kept.asking = false; store.redraw(); });
  }
  return kept;
}

const logLines = 5000;

// followed returns the last lines of a log. The page follows one at a time.
export function followed(path) {
  if (store.page.log?.path !== path) {
    store.page.log?.stop.abort();
    const log = store.page.log = {path, lines: [], stop: new AbortController()};
    (async () => {
      for await (const batch of lines(path, log.stop.signal)) {
        log.cut ||= log.lines.length + batch.length > logLines;
        log.lines = log.lines.concat(batch).slice(-logLines);
        store.redraw();
      }
    })().catch(error => log.lines.push('The log broke off: ' + error.message)).finally(() => { log.ended = true; store.redraw(); });
  }
  return store.page.log;
}

export const query = name => new URLSearchParams(location.search).get(name) ?? '';

// withQuery is this page's address with some parameters changed.
export function withQuery(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return location.pathname + (parameters.size ? '?' + parameters : '');
}

export function setQuery(changes) {
  history.replaceState(null, '', withQuery(changes));
  store.redraw();
}
