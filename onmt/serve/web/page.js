// Whatever comes from the user or the server is set as text, and never as markup.

const element = (id) => document.getElementById(id);
const [source, target, text, message] = ["source", "target", "text", "message"].map(element);
let languages = [];
let typing;
let pending;

async function call(path, options = {}) {
  const key = element("key").value;
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(path, { ...options, headers });
  element("login").hidden = reply.status !== 403;
  if (reply.status === 403) throw new Error(key ? "This API key is wrong." : "Enter an API key.");
  if (!reply.ok) {
    // A proxy's own errors are pages, not JSON.
    const fallback = reply.status === 413 ? "This is too large to send." : `The server answered ${reply.status}.`;
    throw new Error((await reply.json().catch(() => ({}))).error ?? fallback);
  }
  sessionStorage.setItem("key", key);
  return reply;
}

const reporting = (work) => async (event) => {
  event?.preventDefault();
  message.textContent = "";
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") message.textContent = error.message;
  }
};

const targetsOf = (code) => languages.find((each) => each.code === code)?.targets ?? [];

// As the server takes it: a tab in each line.
const glossary = () =>
  element("glossary").value.split("\n").map((line) => (line.includes("\t") ? line : line.replace("=", "\t"))).join("\n").trim();

function offer(select, wanted, isOffered) {
  const offered = languages.filter(isOffered);
  select.replaceChildren(...offered.map((each) => new Option(each.name, each.code)));
  if (offered.some((each) => each.code === wanted)) select.value = wanted;
}

function choose(from, into) {
  offer(source, from, (each) => each.targets.length > 0);
  const targets = targetsOf(source.value);
  offer(target, into, (each) => targets.includes(each.code));
  element("swap").disabled = !targetsOf(target.value).includes(source.value);
  text.lang = source.value;
  element("translation").lang = element("alternatives").lang = target.value;
}

function mark(notices, hasLines, place = "Line ") {
  const item = ({ line, message }) =>
    Object.assign(document.createElement("li"), { textContent: (hasLines ? `${place}${line}: ` : "") + message });
  element("notices").replaceChildren(...notices.map(item));
  element("doubts").hidden = notices.length === 0;
}

function show({ translatedText = "", alternatives = [], notices = [] }) {
  element("translation").textContent = translatedText;
  Object.assign(element("copy"), { disabled: !translatedText, textContent: "Copy" });
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent, dir: "auto" });
  element("alternatives").replaceChildren(...alternatives.map(item));
  element("others").hidden = alternatives.length === 0;
  element("translation").classList.toggle("doubtful", notices.length > 0);
  mark(notices, text.value.trim().includes("\n"));
}

const translate = reporting(async () => {
  pending?.abort(); // The server then stops its work too.
  if (!text.value.trim()) return show({});
  pending = new AbortController();
  const alternatives = text.value.length < 300 ? 3 : 0;
  const reply = await call("translate", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ q: text.value, source: source.value, target: target.value, alternatives, glossary: glossary() }),
    signal: pending.signal,
  });
  show(await reply.json());
});

const translateFile = reporting(async () => {
  const link = element("download");
  const file = element("file").files[0];
  const body = new FormData();
  body.append("file", file);
  body.append("source", source.value);
  body.append("target", target.value);
  body.append("glossary", glossary());
  if (!element("table").hidden) {
    for (const column of element("columns").value.split(",")) body.append("columns", column.trim());
  }
  const name = file.name.replace(/(\.[^.]*)$/, `_${target.value}$1`);
  const button = element("upload").querySelector("button");
  link.hidden = button.disabled = true;
  mark([]);
  try {
    const { translatedFileUrl, notices } = await (await call("translate_file", { method: "POST", body })).json();
    const reply = await call(`download_file/${translatedFileUrl.split("/").pop()}`);
    URL.revokeObjectURL(link.href);
    const href = URL.createObjectURL(await reply.blob());
    Object.assign(link, { href, download: name, textContent: `Save ${name}`, hidden: false });
    link.focus();
    mark(notices, true, `${file.name}:`);
  } finally {
    button.disabled = false;
  }
});

// The clipboard's own call needs HTTPS or localhost, but a selection can be copied anywhere.
const copy = reporting(async () => {
  getSelection().selectAllChildren(element("translation"));
  if (document.execCommand("copy")) element("copy").textContent = "Copied";
});

const start = reporting(async () => {
  languages = await (await call("languages")).json();
  languages.sort((a, b) => a.name.localeCompare(b.name));
  const settings = await (await call("frontend/settings")).json();
  element("file").accept = settings.supportedFilesFormat.join(",");
  element("formats").textContent = `Formats: ${settings.supportedFilesFormat.join(" ")}`;
  choose(settings.language.source.code, settings.language.target.code);
  if (settings.keyRequired) await call("openapi.json"); // Any guarded route tells if the key is right.
  text.focus();
  await translate();
});

for (const field of [text, element("glossary")]) {
  field.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(translate, 300);
  });
}
for (const select of [source, target]) {
  select.addEventListener("change", () => {
    choose(source.value, target.value);
    translate();
  });
}
element("swap").addEventListener("click", () => {
  choose(target.value, source.value);
  text.value = element("translation").textContent;
  translate();
});
element("copy").addEventListener("click", copy);
element("file").addEventListener("change", ({ target: { files } }) => {
  element("table").hidden = !/\.[ct]sv$/i.test(files[0]?.name ?? "");
});
element("upload").addEventListener("submit", translateFile);
element("login").addEventListener("submit", start);
element("glossary").addEventListener("input", () => localStorage.setItem("glossary", element("glossary").value));
element("glossary").value = localStorage.getItem("glossary") ?? "";
element("terms").parentElement.open = element("glossary").value !== "";
element("key").value = sessionStorage.getItem("key") ?? "";
start();
