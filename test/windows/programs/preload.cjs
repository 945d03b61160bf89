// Loaded into every Node process under Wine, to make up for what Wine 8 lacks.
const { basename } = require('node:path');

// Wine refuses the socket options behind keep-alive.
process.binding('tcp_wrap').TCP.prototype.setKeepAlive = () => 0;

if (basename(process.execPath) === 'taskkill.exe') require('./taskkill.cjs');
