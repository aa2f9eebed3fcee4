import { render } from "preact";
import { App, Damaged } from "./app";
import { loadHead } from "./data/head";
import { restoreMemory } from "./memory";

restoreMemory();

// The profile's data comes after this script in the file.
addEventListener("DOMContentLoaded", () => {
  const root = document.getElementById("app") as HTMLElement;
  loadHead().then(
    (head) => render(<App head={head} />, root),
    (error) => render(<Damaged error={error} />, root),
  );
});
