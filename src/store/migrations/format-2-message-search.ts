export const FORMAT_2_MESSAGE_SEARCH = "";
