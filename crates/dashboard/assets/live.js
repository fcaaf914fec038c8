// Brings in new approvals without a reload. Every page works without it.
const shown = document.getElementById("requests");
const count = document.getElementById("waiting");

// Cards are added at the end and never taken away, so none slides under a pointer that is about to click.
function merge(latest) {
  for (const card of shown.querySelectorAll("article:not(.gone)")) {
    if (!latest.querySelector(`#${CSS.escape(card.id)}`)) {
      card.classList.add("gone");
      card.querySelector("h2").textContent = "This no longer waits";
      card.querySelectorAll("button, input").forEach((control) => (control.disabled = true));
    }
  }
  shown.append(...[...latest.querySelectorAll("article")].filter((card) => !document.getElementById(card.id)));
  shown.querySelector(".empty").hidden = shown.querySelector("article") !== null;
}

async function poll() {
  const answer = await fetch(`/approvals/live${shown ? location.search : "?only=count"}`);
  if (!answer.ok) return;
  const latest = new DOMParser().parseFromString(await answer.text(), "text/html").body.firstElementChild;
  count.textContent = latest.dataset.waiting;
  count.hidden = latest.dataset.waiting === "0";
  if (shown) merge(latest);
}

// The server may have been stopped, which the next click will say.
const again = () => setTimeout(() => poll().catch(() => {}).finally(again), shown ? 1000 : 4000);
again();
