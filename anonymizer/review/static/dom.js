// Making elements, and speaking to the operator. Text is always set as text, never as markup.

export const element = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// The second click of a double click would land on whatever took the button's place.
export function button(label, action, { key, ...properties } = {}) {
  const onclick = (event) => event.detail < 2 && action();
  return make("button", { onclick, ...properties }, label, key && make("kbd", { textContent: key }));
}

// Moves only what has to move, so that scrolling and the keyboard's focus stay where they are.
export function place(list, children) {
  const wanted = new Set(children);
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else list.insertBefore(child, next);
  }
}

// Returns a function that makes a node for a key, and gives the same one while it is in `list`.
export function keeper(list) {
  return (keys, create) => {
    const kept = new Map([...list.children].map((node) => [node.dataset.key, node]));
    const nodes = keys.map((key, index) => kept.get(key) ?? create(index));
    nodes.forEach((node, index) => (node.dataset.key = keys[index]));
    place(list, nodes);
    return nodes;
  };
}

export const say = (text) => (element("message").textContent = text);

// Stays until it is closed or replaced. `tone` is a class of base.css.
export function warn(text, tone = "failed", ...buttons) {
  Object.assign(element("alert"), { className: tone, hidden: false });
  element("alert").replaceChildren(make("span", {}, text), ...buttons, button("Close", closeWarning));
}

export const closeWarning = () => (element("alert").hidden = true);

// Resolves to the label of the answer, or to "" if the operator backs out. The last is the default.
export function ask(title, body, ...answers) {
  const dialog = element("question");
  const buttons = answers.map((answer) => button(answer, () => dialog.close(answer)));
  buttons.at(-1)?.classList.add("primary");
  element("question-title").textContent = title;
  element("question-body").replaceChildren(body.nodeType ? body : make("p", {}, body));
  element("question-answers").replaceChildren(button("Cancel", () => dialog.close("")), ...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
