// node speedscope.js PACKAGE FILE...
// Loads each file with speedscope's own importers and prints, as JSON, the frames of its profiles.
// The package holds only the page's bundle, so that is run without its last step, which draws.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, ...files] = process.argv.slice(2);
const release = path.join(folder, "dist/release");
const name = fs.readdirSync(release).find((each) => /^speedscope-.*\.js$/.test(each));
const bundle = fs.readFileSync(path.join(release, name), "utf8");
const [, importer] = bundle.match(/function (\w+)\([\w,]+\)\{return\(await \w+\)\.importProfilesFromArrayBuffer/);
const drawing = bundle.lastIndexOf("console.log(`speedscope v");

const anything = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : anything),
  apply: () => anything,
});
Object.assign(globalThis, {
  window: globalThis,
  self: globalThis,
  document: anything,
  matchMedia: anything,
  localStorage: {},
  location: { hash: "", protocol: "file:" },
});
const complaints = [];
console.log = () => {};
console.warn = (text) => complaints.push(String(text));
const load = vm.runInThisContext(`${bundle.slice(0, drawing)}return ${importer}})()`);

function describe(profile) {
  const frames = [];
  profile.forEachFrame((frame) => frames.push([frame.name, frame.getSelfWeight(), frame.getTotalWeight()]));
  return { name: profile.getName(), unit: profile.getWeightUnit(), total: profile.getTotalWeight(), frames };
}

(async () => {
  const found = [];
  for (const file of files) {
    const group = await load("profile", new Uint8Array(fs.readFileSync(file)).buffer);
    found.push({ profiles: group.profiles.map(describe), complaints: complaints.splice(0) });
  }
  process.stdout.write(JSON.stringify(found));
})();
