// Stands in for @number0/iroh, whose only job is to find the native file.
module.exports = embedded.loadIroh();
