import manifest from '../package.json' with { type: 'json' };
import { bundle } from './bundle.ts';

// The run-time dependencies are exactly the packages that ship a native binary.
await bundle('dist', { external: Object.keys(manifest.dependencies) });
