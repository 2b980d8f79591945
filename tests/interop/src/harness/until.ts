import { setTimeout as sleep } from "node:timers/promises";

/** Only there to turn a hang into a failure: no test measures time. */
const PATIENCE_MS = 90_000;
/** Keeps a wait that calls a tool under the default limit of 1000 calls a minute. */
const PAUSE_MS = 100;

/** Calls `look` until it gives something truthy, and returns that. */
export async function until<T>(
  what: string,
  look: () => T | false | undefined | Promise<T | false | undefined>,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const found = await look();
    if (found) return found;
    await sleep(PAUSE_MS);
  }
  throw new Error(`Gave up waiting until ${what}`);
}
