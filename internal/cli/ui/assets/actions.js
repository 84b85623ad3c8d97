// The buttons that change something. Each runs the plugin's command of the same name.
import {h} from './dom.js';
import {pathOf} from './parts.js';
import {fetched, request, store} from './store.js';

// ask resolves to whether the person agreed. The safe answer has the focus.
function ask(label, question, details) {
  const dialog = document.getElementById('question');
  dialog.returnValue = '';
  dialog.replaceChildren(h('h2', {id: 'question-title'}, question), h('p', details), h('div.buttons',
    h('button', {autofocus: true, onclick: () => dialog.close()}, 'Leave it'), h('button.primary', {onclick: () => dialog.close('yes')}, label)));
  dialog.showModal();
  return new Promise(resolve => { dialog.onclose = () => resolve(dialog.returnValue === 'yes'); });
}

export function say(tone, text) {
  const said = document.getElementById('said');
  const note = h('div.toast.' + tone, h('p.message', text), h('button', {onclick: () => note.remove()}, 'Close'));
  said.replaceChildren(note);
  if (tone === 'good') setTimeout(() => note.remove(), 8000);
}

// buttons takes a list of {verb, label, question, details, objection, primary, shown}, where shown is the plan or Run that it is for.
export function buttons(row, list) {
  const forbidden = fetched(pathOf(row) + '/forbidden', '').value ?? {};
  const offline = (store.problem || store.standing.lost) && 'The cluster cannot be reached.';
  const reasons = new Set();
  const all = list.filter(Boolean).map(({verb, label, question, details, objection, primary, shown = ''}) => {
    const why = offline || forbidden[verb] || objection;
    if (offline || forbidden[verb]) reasons.add(why);
    // It is not given the attribute disabled, which would hide it and its reason from the keyboard.
    return h('button' + (primary && !why ? '.primary' : ''), {id: 'do-' + verb, 'aria-disabled': why ? 'true' : null, title: why || null, async onclick() {
      if (why) return say('warn', why);
      if (!await ask(label, question, details)) return;
      await request(`${pathOf(row)}/${verb}?${new URLSearchParams({shown})}`, {method: 'POST'}).then(response => response.json())
        .then(printed => say('good', printed), error => say('bad', error.message));
    }}, label);
  });
  return h('div.actions', h('div.buttons', all), [...reasons].map(why => h('small', why)));
}

export const suspension = (row, stops, resumes) => row.suspended
  ? {verb: 'resume', label: 'Resume', question: `Resume ${row.key}?`, details: resumes}
  : {verb: 'suspend', label: 'Suspend', question: `Suspend ${row.key}?`, details: stops};
