// Draws paths from left to right. Each is a list of nodes, {column, group, kind, name, note, tone}, and paths that name the same node meet in it.
import {h} from './dom.js';

const [height, rowGap, columnGap, letter, mostLetters] = [54, 16, 56, 7.3, 30];

const shortened = text => text.length > mostLetters ? text.slice(0, 12) + '…' + text.slice(13 - mostLetters) : text;

function layOut(paths) {
  const nodes = new Map(), edges = new Map(), idOf = node => [node.column, node.group, node.kind, node.name].join(' ');
  for (const {nodes: steps, live} of paths) {
    steps.forEach((step, i) => {
      if (!nodes.has(idOf(step))) nodes.set(idOf(step), {...step});
      const id = i && idOf(steps[i - 1]) + '>' + idOf(step);
      if (i) edges.set(id, {from: nodes.get(idOf(steps[i - 1])), to: nodes.get(idOf(step)), live: live || edges.get(id)?.live});
    });
  }
  const all = [...nodes.values()];
  const columns = [...new Set(all.map(node => node.column))].sort((a, b) => a - b).map(column => all.filter(node => node.column === column));
  const rows = Math.max(...columns.map(column => column.length));
  let x = 2;
  for (const column of columns) {
    const width = 26 + Math.max(...column.map(node => Math.max(letter * shortened(node.name).length, 7 * (node.kind.length + (node.note ? node.note.length + 3 : 0)))));
    column.forEach((node, row) => Object.assign(node, {x, width, y: 2 + (row + (rows - column.length) / 2) * (height + rowGap)}));
    x += width + columnGap;
  }
  return {nodes: all, edges: [...edges.values()], width: x - columnGap + 2, depth: rows * (height + rowGap) - rowGap + 4};
}

export function graph(paths, label) {
  const {nodes, edges, width, depth} = layOut(paths);
  const curve = ({from, to, live}) => {
    const [x1, y1, x2, y2] = [from.x + from.width, from.y + height / 2, to.x, to.y + height / 2], middle = (x1 + x2) / 2;
    return h('path.edge' + (live ? '.live' : ''), {d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`});
  };
  const box = node => h('g.node.' + (node.tone ?? ''), {transform: `translate(${node.x} ${node.y})`}, h('title', `${node.kind} ${node.name}`),
    h('rect', {width: node.width, height, rx: 9}),
    h('text.kind', {x: 13, y: 21}, node.kind + (node.note ? ' · ' + node.note : '')), h('text.name', {x: 13, y: 40}, shortened(node.name)));
  return h('div.scroll.graph', {tabindex: 0, role: 'group', 'aria-label': label},
    h('svg', {viewBox: `0 0 ${width} ${depth}`, width, height: depth}, edges.sort((a, b) => !!a.live - !!b.live).map(curve), nodes.map(box)));
}
