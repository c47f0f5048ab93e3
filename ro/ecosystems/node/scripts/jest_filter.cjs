// Jest loads a filter from a file of its own.
module.exports = require("./jest.cjs").filter;
