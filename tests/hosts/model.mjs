// A model on loopback that makes whichever call the check asks for next. The host's request waits
// meanwhile, so the check can look at the disk, or approve something, between two calls.
import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export class Model {
  /** Every request that the host has made, as JSON. */
  requests = [];
  /** Addresses that the host tried to reach through the proxy. None is ever connected to. */
  refused = [];
  #turns = new EventEmitter();
  #incoming = on(this.#turns, "turn");
  #server = createServer((request, response) => this.#receive(request, response).catch((error) => this.fail(error)));
  #waiting;
  #api;

  /** `api` is the host's wire format: its `path`, the events of a `call`, the `resultOf` one, and the events of `words`.
   * If it has `aside`, that answers the requests which are no turn of the conversation, such as one for a title. */
  static async start(api) {
    const model = new Model();
    model.#api = api;
    model.#server.on("connect", (request, socket) => {
      model.refused.push(request.url);
      socket.destroy();
    });
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** Calls a tool, and returns the text that the host sends back as its result. */
  async call(tool, input) {
    const id = `call_${this.requests.length}`;
    await this.#answer(this.#api.call(id, tool, input));
    const { body } = await this.#nextTurn();
    return this.#api.resultOf(id, body);
  }

  /** Ends the turn with these words. */
  say(text) {
    return this.#answer(this.#api.words(`words_${this.requests.length}`, text));
  }

  /** The request that the host waits on, once it has made one. */
  async nextRequest() {
    return (await this.#nextTurn()).body;
  }

  /** Makes the call that is waiting, or the next one, throw this error. */
  fail(error) {
    if (this.#turns.listenerCount("error") > 0) this.#turns.emit("error", error);
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #receive(request, response) {
    if (!request.url.startsWith("/")) this.refused.push(request.url);
    if (!request.url.split("?")[0].match(this.#api.path)) return response.writeHead(404).end();
    const body = await json(request);
    const aside = this.#api.aside?.(body);
    if (aside) return this.#send(response, aside);
    this.requests.push(body);
    this.#turns.emit("turn", { body, response });
  }

  async #nextTurn() {
    this.#waiting ??= (await this.#incoming.next()).value[0];
    return this.#waiting;
  }

  async #answer(events) {
    const { response } = await this.#nextTurn();
    this.#waiting = undefined;
    this.#send(response, events);
  }

  #send(response, events) {
    const frame = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map(frame).join(""));
  }
}
