// What a person has typed on a run's page and not sent. It outlasts Back and a reload.

export function draftsOf(run) {
  const name = `drafts ${run}`;
  const held = new Map(JSON.parse(sessionStorage.getItem(name)));
  const store = () => sessionStorage.setItem(name, JSON.stringify([...held]));
  const allComments = () => [...held.values()].filter((draft) => draft.path);
  return {
    get: (key) => held.get(key),
    set(key, value) {
      held.set(key, value);
      store();
    },
    remove(...keys) {
      for (const key of keys) held.delete(key);
      store();
    },
    allComments,
    comments: () => allComments().filter((comment) => comment.text.trim()),
  };
}
