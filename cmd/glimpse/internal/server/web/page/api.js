// Calls the server. A failure is thrown as an Error with the server's position and length, if it gave them.

const failure = body => Object.assign(new Error(body.error), body);

// An integer past 2^53 keeps its digits, as text.
const parse = line => JSON.parse(line, (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value);

async function send(path, options) {
  // The page's own address may hold a password, which fetch refuses.
  const response = await fetch(location.origin + location.pathname + path, options).catch(error => {
    throw error.name === 'AbortError' ? error : new Error('The server cannot be reached.');
  });
  if (!response.ok) throw failure(await response.json());
  return response;
}

export const get = async path => (await send(path)).json();

export const post = (request, signal) =>
  send('query', {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify(request), signal});

// Returns the answer, and passes each estimate before it to onEstimate.
export async function ask(request, signal, onEstimate) {
  const reader = (await post(request, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', answer; ;) {
    const {value, done} = await reader.read();
    if (done && answer) return answer;
    if (done) throw new Error('The answer was cut short.');
    const lines = (rest + value).split('\n');
    rest = lines.pop();
    for (const result of lines.map(parse)) {
      if (result.error) throw failure(result);
      if (result.interim) onEstimate(result);
      else answer = result;
    }
  }
}
