// Keeps a page of the board up to date, and sends its forms without leaving it.

/** After this many milliseconds without a word from the server, the page is not live. */
const SILENCE = 3500;
/** How often a tab that nobody looks at is brought up to date, for the count in its title. */
const HIDDEN_PAUSE = 15000;

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * Whether somebody has typed in it, and not yet sent that.
 * @param {Node} node
 */
function hasTyping(node) {
  if (!(node instanceof Element)) return false;
  /** @type {NodeListOf<Field>} */
  const fields = node.querySelectorAll(".act input:not([type=hidden]), .act textarea");
  return [...fields].some((field) => field.value !== field.defaultValue);
}

/**
 * Makes `old` look like `fresh` with as few changes as will do, so that the focus, the scroll and
 * what has been unfolded stay as they are.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A form keeps the stamp of what was on the page when the typing began.
  const isInUse = old.matches(".act") && (hasTyping(old) || old.hasAttribute("aria-busy"));
  if (isInUse || old.matches("output")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLInputElement && old.type === "range" && old !== document.activeElement) {
    old.value = old.defaultValue;
  }
  morphChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  /** @param {Node} node */
  const key = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;
  const unused = Map.groupBy(old.childNodes, key);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unused.get(key(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  for (const gone of [...unused.values()].flat()) {
    if (gone instanceof Element && hasTyping(gone)) gone.classList.add("left");
    else gone.remove();
  }
  // A node loses the focus when it is moved, so the others move around that one.
  let next = old.firstChild;
  for (const node of wanted) {
    while (next instanceof Element && next.matches(".left")) next = next.nextSibling;
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

/** @param {string} why Empty if the page is live. */
function setTrouble(why) {
  const [banner, state] = [byId("trouble"), byId("state")];
  const words = why && `This page is not live. ${why}`;
  if (banner.textContent === words && state.textContent !== "" && !state.firstElementChild) return;
  [banner.textContent, banner.hidden] = [words, !why];
  state.textContent = why ? "✕ Not live" : "● Live";
  document.body.classList.toggle("stale", why !== "");
}

const GONE = "The board does not answer. If it has ended, start it again with scope board.";
let [version, fetchedAt, heardAt] = ["", 0, Date.now()];
let [isFetching, isOutdated] = [false, false];

/** Brings the page up to date. Calls that come meanwhile are served by one more round. */
async function refresh() {
  isOutdated = true;
  if (isFetching) return;
  isFetching = true;
  while (isOutdated) {
    [isOutdated, fetchedAt] = [false, Date.now()];
    try {
      const reply = await fetch(location.href, { headers: { "If-None-Match": version } });
      if (reply.status !== 304) show(reply, parse(await reply.text()));
      else setTrouble("");
    } catch {
      setTrouble(GONE);
    }
  }
  isFetching = false;
}

/**
 * @param {Response} reply
 * @param {Document} page
 */
function show(reply, page) {
  if (!reply.ok) return setTrouble(page.getElementById("why")?.textContent ?? page.body.textContent);
  const focused = document.activeElement?.id;
  for (const fresh of page.querySelectorAll("[data-live]")) morph(byId(fresh.id), fresh);
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
  [document.title, version] = [page.title, reply.headers.get("ETag") ?? ""];
  setTrouble("");
}

function onNews() {
  heardAt = Date.now();
  if (!document.hidden || heardAt - fetchedAt > HIDDEN_PAUSE) void refresh();
}

/** A browser allows few connections to one server, so one tab listens and tells the others. */
function listen() {
  const board = new URL(".", location.href).pathname;
  const tabs = new BroadcastChannel(board);
  tabs.onmessage = onNews;
  void navigator.locks.request(board, () => {
    const news = new EventSource("events");
    news.onmessage = news.onerror = () => {
      tabs.postMessage("");
      onNews();
    };
    return new Promise(() => {});
  });
  setInterval(() => {
    if (Date.now() - heardAt < SILENCE) return;
    setTrouble(GONE);
    if (!document.hidden) void refresh();
  }, 1000);
  document.addEventListener("visibilitychange", () => void refresh());
}

let toastEnds = 0;

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function act(form, button) {
  const output = /** @type {HTMLOutputElement} */ (form.querySelector("output"));
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  const body = query(new FormData(form, button));
  const reply = await fetch("act", { method: "POST", body, headers: { Accept: "text/plain" } })
    .then(async (it) => ({ status: it.status, text: await it.text() }))
    .catch(() => ({ status: 0, text: `It may not have been recorded. ${GONE}` }));
  form.removeAttribute("aria-busy");
  output.textContent = reply.status === 200 ? "" : reply.text;
  if (reply.status === 200) {
    form.reset();
    const fold = form.closest("details.fold");
    fold?.removeAttribute("open");
    fold?.querySelector("summary")?.focus();
    byId("toast").textContent = reply.text;
    clearTimeout(toastEnds);
    toastEnds = setTimeout(() => (byId("toast").textContent = ""), 6000);
  } else if (reply.status === 409) {
    await takeNewStamp(form);
  }
  version = "";
  await refresh();
}

/**
 * Once the person has been told that the goal has changed, sending the form again means it.
 * @param {HTMLFormElement} form
 */
async function takeNewStamp(form) {
  const page = await fetch(location.href).then((it) => it.text(), () => "");
  const stamp = parse(page).querySelector(`#${form.id} [name=seen]`)?.getAttribute("value");
  if (stamp) form.querySelector("[name=seen]")?.setAttribute("value", stamp);
}

/** @param {FormData} data */
const query = (data) => new URLSearchParams([...data].map(([name, value]) => [name, String(value)]));

/** @param {string} address Another state of this page, or another page. */
function go(address) {
  if (new URL(address, location.href).pathname !== location.pathname) return location.assign(address);
  history.replaceState(null, "", address);
  void refresh();
}

/** @param {HTMLFormElement} form */
const follow = (form) => go(`${form.getAttribute("action")}?${query(new FormData(form))}`);

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  if (form.matches(".act")) void act(form, event.submitter);
  else follow(form);
});

document.addEventListener("input", ({ target }) => {
  const form = /** @type {Field} */ (target).form;
  if (form?.matches("[data-go]")) follow(form);
  else version = "";
});

document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[data-go]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(link.href);
});

document.addEventListener("keydown", (event) => {
  const field = /** @type {Field} */ (event.target);
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field.form?.querySelector("button")?.click();
  } else if (event.key === "/" && !field.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("words")?.focus();
  }
});

listen();
