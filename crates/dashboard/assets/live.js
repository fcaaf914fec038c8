// Brings in new approvals and holds without a reload. Every page works without it.
const lists = [...document.querySelectorAll("[data-live]")];
const count = document.getElementById("waiting");
const lost = document.getElementById("lost");

// Cards are added at the end and never taken away, so none slides under a pointer that is about to click.
function merge(shown, latest) {
  for (const card of shown.querySelectorAll("article:not(.gone)")) {
    if (!latest.querySelector(`#${CSS.escape(card.id)}`)) {
      card.classList.add("gone");
      card.firstElementChild.textContent = "This no longer waits";
      card.querySelectorAll("button, input").forEach((control) => (control.disabled = true));
    }
  }
  shown.append(...[...latest.querySelectorAll("article")].filter((card) => !document.getElementById(card.id)));
}

// Says whether the dashboard answered.
async function poll() {
  const answer = await fetch(`/approvals/live${lists.length ? location.search : "?only=count"}`, { signal: AbortSignal.timeout(10000) });
  if (!answer.ok) return false;
  const latest = new DOMParser().parseFromString(await answer.text(), "text/html");
  count.textContent = latest.body.firstElementChild.dataset.waiting;
  count.hidden = count.textContent === "0";
  lists.forEach((shown) => merge(shown, latest.getElementById(shown.id)));
  return true;
}

async function keepPolling() {
  const isConnected = await poll().catch(() => false);
  lost.hidden = isConnected;
  // With no connection, nobody knows that nothing waits.
  lists.forEach((shown) => (shown.querySelector(".empty").hidden = !isConnected || shown.querySelector("article") !== null));
  later();
}

const later = () => setTimeout(keepPolling, lists.length ? 1000 : 4000);
later();
