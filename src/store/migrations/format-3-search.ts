export const FORMAT_3_SEARCH = "";
