// Keeps the page current. It is patched in place, so focus, scrolling, selections and half-typed filters survive.
"use strict";

const PAUSE_MS = 3000;
const TIMEOUT_MS = 20000;
const pauseButton = document.getElementById("pause");
const offlineNotice = document.getElementById("offline");
let paused = false;
let refreshing = false;

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.nodeType !== Node.ELEMENT_NODE) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const before = [...shown.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((child, index) => (index < before.length ? patch(before[index], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

async function refresh() {
  if (paused || refreshing || document.hidden) return;
  refreshing = true;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("main");
    offlineNotice.hidden = fresh !== null; // a proxy's error page has none
    if (fresh && !paused) {
      patch(document.getElementById("main"), fresh);
      document.title = page.title;
    }
  } catch {
    offlineNotice.hidden = false;
  }
  refreshing = false;
}

pauseButton.hidden = false;
pauseButton.addEventListener("click", () => {
  paused = !paused;
  pauseButton.textContent = paused ? "Resume" : "Pause";
  pauseButton.classList.toggle("paused", paused);
  refresh();
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, PAUSE_MS);
