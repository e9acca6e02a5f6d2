// Sends what Python prints to the page: at once, until a program prints faster than anyone reads.

const FREE_MESSAGES = 3000;
const MESSAGES_A_SECOND = 20; // after the free ones
const MOST_HELD = 200_000; // characters. The page shows fewer, so it loses none that it would show.

export class Printer {
  #send;
  #began = performance.now();
  #sent = 0;
  #held = "";
  #stream = "stdout";

  constructor(send) {
    this.#send = send;
  }

  // For Pyodide's setStdout and setStderr.
  writerOf(stream) {
    const decoder = new TextDecoder();
    const write = (bytes) => {
      this.#print(stream, decoder.decode(bytes, { stream: true }));
      return bytes.length;
    };
    return { write };
  }

  flush() {
    if (!this.#held) return;
    this.#send({ kind: "print", stream: this.#stream, text: this.#held });
    this.#held = "";
    this.#sent += 1;
  }

  #print(stream, text) {
    this.#stream = stream;
    this.#held += text;
    if (this.#held.length > 2 * MOST_HELD) this.#held = this.#held.slice(-MOST_HELD);
    const seconds = (performance.now() - this.#began) / 1000;
    if (this.#sent < FREE_MESSAGES + MESSAGES_A_SECOND * seconds) this.flush();
  }
}
