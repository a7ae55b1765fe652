// Talking to the server. A refusal becomes an Error with the server's reason.

const UNREACHABLE = "the server cannot be reached";

export async function ask(path, body, signal) {
  return (await request(path, body, signal)).json();
}

/** Calls `onmessage` for each line of the answer as it comes. */
export async function follow(path, body, signal, onmessage) {
  const response = await request(path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done || signal.aborted) throw new Error(UNREACHABLE);
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.type === "done") return;
      if (message.type === "refusal") throw new Error(message.reason);
      onmessage(message);
    }
  }
}

async function request(path, body, signal) {
  const options = body === undefined ? {} : { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { ...options, signal }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ reason: `the server answers ${response.status}` }));
  throw new Error(answer.reason);
}

const QUIET = 2000; // ms without a message, after which the server is asked for a sign of life
const SLOW = 1500; // ms without an answer, after which the person is told
const PATIENCE = 20000; // ms more, after which a connection counts as dropped

/** A seat's socket, which connects again by itself. A wait is told as the message "slow", and a loss as "dropped". */
export class Line {
  #address; #onmessage; #socket; #timer; #failures = 0; #isWaiting = false;

  constructor(link, onmessage, signal) {
    this.#address = new URL(`api/seats/${link}`, location.href.replace(/^http/, "ws"));
    this.#onmessage = onmessage;
    signal.addEventListener("abort", () => this.#hangUp());
    this.#connect();
  }

  send(request) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify(request));
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    this.#after(SLOW, () => {
      this.#after(PATIENCE, () => this.#drop());
      this.#onmessage({ type: "slow" });
    });
  }

  #after(delay, deed) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(deed, delay);
  }

  #connect() {
    this.#socket = new WebSocket(this.#address);
    this.#socket.onclose = () => this.#drop();
    this.#socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      clearTimeout(this.#timer);
      this.#failures = 0;
      this.#isWaiting = false;
      if (message.type === "closed") this.#hangUp();
      else if (message.type !== "busy") this.#after(QUIET, () => this.send({ do: "ping" }));
      this.#onmessage(message);
    };
  }

  #drop() {
    this.#hangUp();
    this.#after(Math.min(250 * 2 ** this.#failures++, 3000), () => this.#connect());
    this.#onmessage({ type: "dropped" });
  }

  #hangUp() {
    clearTimeout(this.#timer);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }
}
