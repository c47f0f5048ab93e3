// Jest loads a reporter from a file of its own.
module.exports = require("./jest.cjs").Reporter;
