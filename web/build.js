// Usage: node build.js FOLDER
// Writes FOLDER/page.html, the whole viewer without a profile, and FOLDER/licenses.txt.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const folder = resolve(process.argv[2] ?? ".");
const BUNDLED = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"];

/** @param {string} entry */
function bundle(entry) {
  const { outputFiles } = buildSync({
    absWorkingDir: here,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    legalComments: "none", // they are all in the page's last comment
    target: ["es2022"],
    write: false,
  });
  return outputFiles.map((file) => file.text).join("");
}

const licenses = BUNDLED.map(
  (name) => `${name}\n\n${readFileSync(join(here, "node_modules", name, "LICENSE"), "utf8")}`,
).join("\n\n");

const page = `${readFileSync(join(here, "src/page.html"), "utf8")}
<style>${bundle("src/style/index.css")}</style>
<script>${bundle("src/main.tsx")}</script>
<!-- The script above includes these libraries.\n\n${licenses.replaceAll("--", "- -")} -->
`;
writeFileSync(join(folder, "licenses.txt"), licenses);
writeFileSync(join(folder, "page.html"), page);
