// The conformance suite imports `fs.globSync`, which Node 20 lacks, for a command that is not run here.
import fs from "node:fs";
import { register } from "node:module";

const module = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const wider = module(`export * from "node:fs"; export { default } from "node:fs"; export const globSync = null;`);
const hook = `export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(wider)} : name, context);`;
if (!fs.globSync) register(module(hook));
