// Requests to the board, and the live copy of its feed.

const token = new URLSearchParams(location.search).get("token") ?? "";
const address = (name, query) => `/api/${name}?${new URLSearchParams({ ...query, token })}`;

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The board does not answer. Is `autodev board` still running?");
  });
  const isJson = response.headers.get("content-type") === "application/json";
  const body = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(body.error), body, { status: response.status });
  return body;
}

export const get = (name, query = {}) => request(address(name, query));

export const post = (name, body = {}) => request(address(name), { method: "POST", body: JSON.stringify(body) });

// Gives a function that runs `load` now or, if it is running already, once more afterwards.
export function oneAtATime(load) {
  let running = null;
  let again = false;
  async function drain() {
    try {
      do {
        again = false;
        await load();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= drain());
  };
}

const LONGEST_PAUSE = 5000;

// A snapshot, then numbered changes. After any gap it takes a new snapshot.
export function follow(onValues, onConnection) {
  let pause = 250;

  async function connect() {
    try {
      listen(await get("snapshot"));
    } catch (error) {
      if (error.status === 403) onConnection("refused");
      else retry();
    }
  }

  function retry() {
    onConnection("lost");
    setTimeout(connect, pause);
    pause = Math.min(2 * pause, LONGEST_PAUSE);
  }

  function listen({ seq, values }) {
    const events = new EventSource(address("events", { after: seq }));
    const after = (next) => () => {
      events.close();
      next();
    };
    events.onopen = () => {
      pause = 250;
      onConnection("live");
    };
    events.onerror = after(retry);
    events.addEventListener("resync", after(connect));
    events.onmessage = ({ lastEventId, data }) => {
      if (Number(lastEventId) !== ++seq) return after(connect)();
      for (const [key, value] of Object.entries(JSON.parse(data))) {
        if (value === null) delete values[key];
        else values[key] = value;
      }
      onValues(values);
    };
    onValues(values);
  }

  connect();
}
