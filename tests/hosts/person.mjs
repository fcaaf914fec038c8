// The person at the host: what they are shown, what they are asked, and what they answer.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

export class Person {
  /** What they will say to any question. */
  agrees = false;
  questions = [];
  refusals = 0;
  #notices = [];

  ask(question) {
    this.questions.push(question);
    if (!this.agrees) this.refusals++;
    return this.agrees;
  }

  show(notice) {
    this.#notices.push(notice);
  }

  /** The notice that holds this text. It may arrive just after the model has had the call's result. */
  async noticeWith(text) {
    for (let tries = 0; tries < 100; tries++) {
      const found = this.#notices.find((notice) => notice.includes(text));
      if (found) return found;
      await setTimeout(50);
    }
    assert.fail(`The person was not shown ${text}, only ${JSON.stringify(this.#notices)}`);
  }
}
