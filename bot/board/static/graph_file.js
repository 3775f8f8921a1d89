// The file behind the editor: opening, checking and saving it, and keeping edits that are not saved.
//
// Each check leaves a draft on the server. An edit that the server has not received stays in the browser's storage.

import { get, post } from "./api.js";

export function graphFile() {
  const file = { name: "", opened: "", version: null, shipped: false, catalog: null, form: null };
  let saved = null; // the form, as JSON, when it last matched the file
  let hasDraft = false;
  let queue = Promise.resolve();

  // One request at a time, so that each sees the version that the one before it left.
  function inTurn(request) {
    const result = queue.then(request);
    queue = result.catch(() => {});
    return result;
  }

  const isUnsaved = () => JSON.stringify(file.form) !== saved;
  const edit = () => ({
    form: file.form,
    name: file.name,
    opened: file.opened,
    version: file.version,
    unsaved: isUnsaved(),
  });
  const storageKey = (name = file.opened) => `unsent ${file.catalog.root} ${name}`;

  function remember() {
    try {
      localStorage.setItem(storageKey(), JSON.stringify(edit()));
    } catch {
      // The storage is full or turned off. The server's draft remains.
    }
  }

  // Returns whether a draft was restored.
  async function open(name, { fromDisk = false } = {}) {
    const [catalog, found] = await Promise.all([get("catalog"), get("graph", { id: name })]);
    file.catalog = catalog;
    const latest = JSON.parse(localStorage.getItem(storageKey(name))) ?? found.draft;
    const draft = !fromDisk && latest?.unsaved && latest;
    const { form, version } = draft || found;
    Object.assign(file, { form, version, name: draft ? draft.name : name, opened: name, shipped: found.shipped });
    [saved, hasDraft] = [JSON.stringify(found.form), Boolean(found.draft)];
    return Boolean(draft);
  }

  async function check() {
    const sent = JSON.stringify(edit());
    const preview = await post("preview", { ...edit(), has_draft: hasDraft });
    hasDraft = JSON.parse(sent).unsaved;
    if (localStorage.getItem(storageKey()) === sent) localStorage.removeItem(storageKey());
    if (preview.on_disk === null && file.version) [file.version, saved] = [null, null]; // the file was deleted
    return { ...preview, changedOnDisk: preview.on_disk !== file.version };
  }

  async function save(route, more) {
    const [name, form] = [file.name, JSON.stringify(file.form)];
    if (!name) throw new Error("Give the graph a name first.");
    const answer = await post(route, { ...edit(), ...more });
    localStorage.removeItem(storageKey());
    Object.assign(file, { opened: name, version: answer.version, shipped: false });
    saved = form;
    file.catalog = await get("catalog");
    return answer;
  }

  return Object.assign(file, {
    isUnsaved,
    remember,
    open: (...given) => inTurn(() => open(...given)),
    check: () => inTurn(check),
    save: (...given) => inTurn(() => save(...given)),
  });
}
