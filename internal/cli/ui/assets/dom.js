// Building and updating the page. A string only ever becomes a text node, so nothing from the cluster can be markup.

const svgTags = new Set(['svg', 'g', 'path', 'rect', 'text', 'title']);

// h('a.link', {href, onclick}, ...children) makes an element. A child or attribute that is false or null is left out.
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...parts.flat(3).filter(child => child || child === 0));
  return element;
}

// patch makes an element's children like those given. What can stay does, and with it the focus, selection and scrolling.
export function patch(parent, wanted) {
  wanted.forEach((next, i) => {
    const now = parent.childNodes[i];
    if (!now) return parent.append(next);
    if (now.nodeName !== next.nodeName || now.id !== next.id) return now.replaceWith(next);
    if (now.nodeType === Node.TEXT_NODE) {
      if (now.data !== next.data) now.data = next.data;
      return;
    }
    for (const {name} of [...now.attributes]) if (!next.hasAttribute(name)) now.removeAttribute(name);
    for (const {name, value} of next.attributes) if (now.getAttribute(name) !== value) now.setAttribute(name, value);
    for (const handler of ['onclick', 'oninput']) now[handler] = next[handler];
    const value = next.value;
    patch(now, [...next.childNodes]);
    if (now.matches('input, select') && now.value !== value) now.value = value;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
