export const FORMAT_3_NOTES = "";
