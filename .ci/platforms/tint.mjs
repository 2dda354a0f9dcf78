// Compiles the WGSL on standard input with Tint, and makes a pipeline of each entry point.
import { readFileSync } from 'node:fs';
import { create } from 'webgpu';

const code = readFileSync(0, 'utf8');
const gpu = create(['backend=null']);
const device = await (await gpu.requestAdapter()).requestDevice();

device.pushErrorScope('validation');
const module = device.createShaderModule({ code });
for (const { type, lineNum, message } of (await module.getCompilationInfo()).messages) {
    if (type !== 'error') console.log(`${type} on line ${lineNum}: ${message}`);
}
const entries = [...code.matchAll(/@compute[^{]*?\bfn (\w+)/g)];
for (const [, entryPoint] of entries) {
    device.createComputePipeline({ layout: 'auto', compute: { module, entryPoint } });
}
const error = (await device.popErrorScope())?.message ?? (entries.length ? '' : 'no entry point');
if (error) console.log(error);
// Dawn keeps Node running for as long as `gpu` lives.
process.exit(error ? 1 : 0);
