export { createActiveRequests } from "../turn/active-requests.ts";
