// Chooses jest's test files. Jest 30 looks for paths in the list, and older versions for objects.
const { isWanted } = require("./report.cjs");

module.exports = (files) => ({ filtered: files.filter((file) => isWanted(file)).flatMap((test) => [test, { test }]) });
