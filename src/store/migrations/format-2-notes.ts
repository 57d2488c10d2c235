export const FORMAT_2_NOTES = "";
